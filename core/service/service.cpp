#include "core/service/service.hpp"

#include "core/formats/json.hpp"

namespace falcongpu {
namespace {

constexpr u32 kLinesForGpu = 4096;  // in one batch
constexpr u32 kLinesForCpu = 64;
constexpr u32 kLinesInShortLane = 16;
constexpr u32 kWorthGpu = 96;  // signatures; one thread makes fewer before a batch is back

std::string keys_member(const SecretKeys& keys) {
  std::string out = R"("keys":[)";
  for (const SecretKey& key : keys) {
    out += concat(out.back() == '[' ? "" : ",", R"({"alg":")", key.algorithm().name, R"(","key":")",
                  to_hex(key.fingerprint()), R"(","public_key":")");
    append_base64(out, key.public_key().encoded());
    out += "\"}";
  }
  return out + "]";
}

}  // namespace

// One worker's requests, from their text to their answers. Its memory serves batch after batch.
class Service::Batch {
 public:
  explicit Batch(Service& service) : service_(service), keys_(service.keys_) {}

  void parse(const Exchanges& exchanges) {
    lines_.clear();
    signatures_.clear();
    to_sign_ = 0;
    for (const std::shared_ptr<Exchange>& exchange : exchanges) {
      for (std::string_view rest = exchange->requests; !rest.empty() && !exchange->client->is_gone();) {
        const std::string_view text = bare_line(take_until(rest, '\n'), service_.longest_line());
        if (!text.empty()) parse_line_of(text, lines_.emplace_back(Asked{exchange.get()}));
      }
    }
  }

  void sign() {
    if (to_sign_ == 0) return;
    Signer& signer = service_.on_gpu_ && to_sign_ >= kWorthGpu ? *service_.on_gpu_ : service_.on_cpu_;
    const auto take = [this](Ticket at, ByteView signature) {
      lines_[at].signature_at = signatures_.size();
      lines_[at].signature_size = signature.size();
      signatures_.insert(signatures_.end(), signature.begin(), signature.end());
    };
    Channel channel(service_.engine_.session(), &signer, take, nullptr, {});
    for (Ticket at = 0; at < lines_.size(); ++at) {
      const Asked& line = lines_[at];
      if (!line.is_to_be_signed()) continue;
      statement_.clear();
      const std::optional<Bytes>& message = line.request.record.message;
      if (!message) append_statement(statement_, keys_[line.key].fingerprint(), line.request.claim);
      channel.signing().add(line.key, message ? *message : statement_, at);
    }
    channel.flush();
  }

  std::string_view lines_for_log() {
    const Time now = Time::now();
    log_.clear();
    for (const Asked& line : lines_) {
      if (line.is_to_be_signed())
        append_log_line(log_, now, line.exchange->client->peer(), keys_[line.key].fingerprint(),
                        line.request);
    }
    return log_;
  }

  void withhold_signatures(const std::string& why) {
    for (Asked& line : lines_) {
      if (line.is_to_be_signed()) line.refuse("error", why);
    }
    to_sign_ = 0;
  }

  void answer() const {
    constexpr std::size_t kUsualAnswer = 1250;
    for (const Asked& line : lines_) {
      std::string& out = line.exchange->answers;
      if (out.empty() && line.is_to_be_signed())
        out.reserve(std::min(line.exchange->lines, to_sign_) * kUsualAnswer);
      out.append(R"({"id":)").append(line.request.record.id).append(1, ',');
      append_result(out, line);
      out += "}\n";
    }
  }

  [[nodiscard]] std::size_t signatures() const { return to_sign_; }

 private:
  struct Asked {
    Exchange* exchange;
    ServiceRequest request = {};
    KeyIndex key = 0;
    std::string_view refusal = {};  // its status
    std::string detail = {};
    std::size_t signature_at = 0;
    std::size_t signature_size = 0;

    [[nodiscard]] bool is_to_be_signed() const {
      return refusal.empty() && request.asks != ServiceRequest::Asks::keys;
    }
    void refuse(std::string_view status, std::string why) {
      refusal = status;
      detail = std::move(why);
    }
  };

  void parse_line_of(std::string_view text, Asked& line) try {
    ServiceRequest& request = line.request;
    if (text.size() > service_.longest_line())
      return line.refuse("malformed",
                         concat("the line is longer than ", service_.longest_line() >> 20, " MiB"));
    parse_request(text, request);
    if (request.asks == ServiceRequest::Asks::keys) return;
    const bool is_raw = request.asks == ServiceRequest::Asks::message;
    if (is_raw && !service_.options_.allows_raw)
      return line.refuse("refused", "this server makes no raw signatures");
    if (is_raw) raw_message_in(request.record);
    const std::optional<KeyIndex> key = key_for(request.record, keys_);
    if (!key) return line.refuse("untrusted", "the server does not have that key");
    const Algorithm& algorithm = keys_[line.key = *key].algorithm();
    if (is_raw && !algorithm.is_falcon())
      return line.refuse("refused", "an Ed25519 key makes no raw signatures");
    request.claim.format = format_for(algorithm, request.claim.digest.kind, request.claim.validity);
    ++to_sign_;
  } catch (const Error& error) {
    line.refuse("malformed", error.what());
  }

  void append_result(std::string& out, const Asked& line) const {
    if (!line.refusal.empty())
      return append_json_string(out.append(R"("status":")").append(line.refusal).append(R"(","detail":)"),
                                line.detail);
    if (!line.is_to_be_signed()) return line.exchange->places_for_keys.push_back(out.size());
    const PublicKey& key = keys_[line.key].public_key();
    const ByteView signature = ByteView(signatures_).subspan(line.signature_at, line.signature_size);
    if (line.request.asks == ServiceRequest::Asks::claim)
      return append_line(out += R"("status":"signed","line":)", key, line.request.claim, signature);
    append_hex(out += R"("status":"signed","key":")", key.fingerprint());
    append_base64(out += R"(","sig":")", signature);
    out += '"';
  }

  Service& service_;
  const SecretKeys& keys_;
  std::vector<Asked> lines_;
  std::size_t to_sign_ = 0;
  Bytes statement_;
  Bytes signatures_;
  std::string log_;
};

Service::Service(const SecretKeys& keys, Engine& engine, ServiceOptions options)
    : keys_(keys),
      engine_(engine),
      options_(std::move(options)),
      log_(options_.log),
      list_of_keys_(keys_member(keys)),
      on_cpu_(engine.cpu(), keys, {.threads = workers(), .slots_per_thread = 1}, options_.key_mode) {
  engine.expect({.signatures = u64{1} << 40});  // the work has no end, so any GPU pays
  if (Backend& backend = engine.backend(); &backend != &engine.cpu()) {
    const Plan plan = {.threads = engine.threads(), .batch = 2 * kLinesForGpu, .slots_per_thread = 1};
    on_gpu_.emplace(backend, keys, plan, options_.key_mode);
  }
}

void Service::work(unsigned worker, const std::function<void()>& on_fault) {
  using Lane = ExchangeQueue::Lane;
  const std::size_t most_lines = worker == 0 ? kLinesInShortLane : on_gpu_ ? kLinesForGpu : kLinesForCpu;
  Batch batch(*this);
  while (true) {
    Exchanges exchanges = queue_.take(worker == 0 ? Lane::short_only : Lane::any, most_lines);
    if (exchanges.empty()) return;
    batch.parse(exchanges);
    try {
      if (!has_fault_) batch.sign();
    } catch (const std::exception&) {
      note_fault();
      on_fault();
    }
    if (has_fault_)
      batch.withhold_signatures("the server has stopped signing, after a failed check or a fault");
    if (log_ && batch.signatures() != 0) {
      if (const std::optional<std::string> trouble = log(batch.lines_for_log()))
        batch.withhold_signatures(*trouble);
    }
    batch.answer();
    signatures_ += batch.signatures();
    for (std::shared_ptr<Exchange>& exchange : exchanges) {
      const std::shared_ptr<Client> client = std::move(exchange->client);
      client->take_answers(std::move(exchange));
    }
  }
}

std::optional<std::string> Service::log(std::string_view lines) try {
  log_.value().commit(lines);
  if (log_is_failing_.exchange(false)) options_.on_log_trouble(std::nullopt);
  return std::nullopt;
} catch (const FileError& error) {
  if (!log_is_failing_.exchange(true)) options_.on_log_trouble(error.why());
  return "the server cannot write its log, so it signs nothing";
}

// In a catch block.
void Service::note_fault() {
  if (!has_fault_.exchange(true)) fault_ = std::current_exception();
}

// Once the workers have ended.
void Service::throw_any_fault() const {
  if (fault_) std::rethrow_exception(fault_);
}

void Service::reopen_log() {
  if (log_) log_->reopen();
}

}  // namespace falcongpu
