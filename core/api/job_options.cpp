#include "core/api/job_options.hpp"

#include "core/api/call.hpp"
#include "core/files/paths.hpp"

namespace falcongpu::api {
namespace {

using Value = const std::string&;

enum class Given : u8 { once, repeatedly };

struct Option {
  std::string_view name;
  Given given;
  void (*on_signing)(SignRequest&, Value);  // null where it does not apply
  void (*on_verifying)(VerifyRequest&, Value);
};

template <class Apply>
constexpr Option for_both(std::string_view name, Given given, Apply apply) {
  return {name, given, apply, apply};
}

std::string path_in(Value value) { return path_argument(value.c_str()); }

bool truth_of(Value value) {
  require_argument(value == "true" || value == "false", "the value is true or false, not " + excerpt(value));
  return value == "true";
}

Value note_in(Value value) {
  require_argument(is_utf8(value) && value.size() <= kLongestField,
                   "a note is UTF-8 text of up to 65,535 bytes");
  return value;
}

u32 threshold_in(Value value) {
  const u64 number = parse_number(value).value_or(0);
  require_argument(number >= 1 && number <= kLargestThreshold,
                   "a threshold is from 1 to 1,000,000, not " + excerpt(value));
  return static_cast<u32>(number);
}

constexpr std::array kOptions = {
    for_both("path", Given::repeatedly,
             [](auto& job, Value path) { job.selection.paths.push_back(path_in(path)); }),
    for_both("root", Given::once, [](auto& job, Value path) { job.selection.root = path_in(path); }),
    for_both("exclude", Given::repeatedly,
             [](auto& job, Value glob) {
               require_argument(!glob.empty(), "a pattern to exclude is empty");
               job.selection.excludes.push_back(glob);
             }),
    for_both("follow-links", Given::once,
             [](auto& job, Value wanted) { job.selection.follows_links = truth_of(wanted); }),
    for_both("bundle", Given::once, [](auto& job, Value path) { job.layout.bundle = path_in(path); }),
    Option{"note", Given::once, [](SignRequest& job, Value note) { job.terms.note = note_in(note); },
           [](VerifyRequest& job, Value note) { job.policy.note = note_in(note); }},
    Option{"sidecars", Given::once,
           [](SignRequest& job, Value wanted) {
             job.layout.beside = truth_of(wanted) ? Beside::sidecar : Beside::nothing;
           }},
    Option{"hash", Given::once,
           [](SignRequest& job, Value name) {
             job.hash = hash_named(name);
             require_argument(job.hash.has_value(), "unknown hash " + excerpt(name));
           }},
    Option{"force", Given::once, [](SignRequest& job, Value wanted) { job.force = truth_of(wanted); }},
    Option{"serial", Given::once,
           [](SignRequest& job, Value number) { job.terms.validity.serial = serial_from(number); }},
    Option{"expires", Given::once,
           [](SignRequest& job, Value when) { job.terms.validity.expires = expiry_from(when); }},
    Option{"only-new", Given::once, [](SignRequest& job, Value wanted) { job.only_new = truth_of(wanted); }},
    Option{"add", Given::once, [](SignRequest& job, Value wanted) { job.add = truth_of(wanted); }},
    Option{"dry-run", Given::once, [](SignRequest& job, Value wanted) { job.dry_run = truth_of(wanted); }},
    Option{"drop-key", Given::repeatedly,
           [](SignRequest& job, Value key) { job.dropped_keys.insert(fingerprint_from(key)); }},
    Option{"min-serial", Given::once,
           [](SignRequest& job, Value number) { job.min_serial = serial_from(number); },
           [](VerifyRequest& job, Value number) { job.policy.min_serial = serial_from(number); }},
    Option{"serial-file", Given::once, nullptr,
           [](VerifyRequest& job, Value path) { job.serial_file = path_in(path); }},
    Option{"at", Given::once, nullptr, [](VerifyRequest& job, Value when) { job.at = moment_from(when); }},
    Option{"revoked", Given::repeatedly, nullptr,
           [](VerifyRequest& job, Value path) { job.revoked_files.push_back(path_in(path)); }},
    Option{"threshold", Given::once, nullptr,
           [](VerifyRequest& job, Value number) { job.policy.threshold = threshold_in(number); }},
};

const Option& option_named(std::string_view name) {
  const auto* const option = std::ranges::find(kOptions, name, &Option::name);
  require_argument(option != kOptions.end(), "unknown option " + excerpt(name));
  return *option;
}

template <class Request, class Options>
Request request_from(const Options& given, void (*Option::*apply)(Request&, Value),
                     std::string_view purpose) {
  Request request;
  request.layout.beside = Beside::nothing;
  for (const auto& [name, value] : given) {
    require_argument(option_named(name).*apply != nullptr,
                     concat("the option ", name, " is not for ", purpose));
    (option_named(name).*apply)(request, value);
  }
  if (!request.layout.has_bundle()) request.layout.beside = Beside::sidecar;
  require_argument(!request.selection.paths.empty(), "the job has no path");
  require_sense(static_cast<const Scope&>(request));
  return request;
}

}  // namespace

void JobOptions::set(std::string_view name, std::string_view value) {
  const bool may_repeat = option_named(name).given == Given::repeatedly;
  require_argument(
      may_repeat || std::ranges::count(given_, name, [](const auto& each) { return each.first; }) == 0,
      concat("the option ", name, " is already set"));
  given_.emplace_back(name, value);
}

SignRequest JobOptions::for_signing() const {
  auto request = request_from(given_, &Option::on_signing, "signing");
  require_argument(!descriptor_named(request.layout.bundle), "the bundle must be a file");
  require_sense(request);
  return request;
}

VerifyRequest JobOptions::for_verifying() const {
  return request_from(given_, &Option::on_verifying, "verifying");
}

}  // namespace falcongpu::api
