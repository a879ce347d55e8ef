#include "cli/options.hpp"

#include "cli/completion.hpp"
#include "cli/hints.hpp"
#include "cli/option_rules.hpp"
#include "cli/parser.hpp"
#include "core/base/text.hpp"
#include "core/batch/signer.hpp"
#include "kernels/fpga/fpga_backend.hpp"
#include "kernels/gpu_backend.hpp"

namespace falcongpu::cli {
namespace {

constexpr const char* kOverview = R"(Signs and verifies in bulk with Falcon, the post-quantum signature.

Usage:
  falcongpu keygen  -o NAME                  make NAME.key and NAME.pub
  falcongpu sign    -k NAME.key PATH...      sign files and folders
  falcongpu verify  -p NAME.pub PATH...      check them
  falcongpu serve   -k NAME.key --socket S   hold the key, and sign for others
  falcongpu key     public|password KEY      write its public half, or change its password
  falcongpu inspect FILE                     describe a key, signature or bundle
  falcongpu bench                            measure this machine
  falcongpu --version                        also lists the back ends
  falcongpu --complete WORD...               what a shell should offer

Exit status: 0 all good, 1 something was rejected, 2 the job could not be finished.
See falcongpu COMMAND --help, and man falcongpu.
)";

constexpr const char* kKeyOverview = R"(Works on a key file that is there already.

Usage:
  falcongpu key public   KEY -o FILE   write its public half
  falcongpu key password KEY           set, change or remove its password

See falcongpu key public --help, and falcongpu key password --help.
)";

Choices<const Algorithm*> algorithms(bool falcon_only) {
  Choices<const Algorithm*> choices;
  for (const Algorithm& algorithm : kAlgorithms) {
    if (algorithm.is_falcon() || !falcon_only) choices.emplace_back(algorithm.name, &algorithm);
  }
  return choices;
}

enum class Fpga : u8 { offered, left_out };

void add_engine_options(Parser& parser, EngineOptions& engine,
                        const std::string& backend_help = "Where the work runs; auto picks the faster",
                        Fpga fpga = Fpga::offered) {
  parser.group("Hardware");
  Choices<BackendChoice> backends = {
      {"auto", BackendChoice::automatic}, {"cpu", BackendChoice::cpu}, {"gpu", BackendChoice::gpu}};
  if (fpga == Fpga::offered && built_with_fpga()) backends.emplace_back("fpga", BackendChoice::fpga);
  parser.choice("--backend", engine.choice, backends, backend_help);
  parser.text("--device", "LIST", "Which GPUs, from 0, such as 0,1", [&engine](const std::string& given) {
    constexpr u64 kMostDevices = 64;
    engine.devices.clear();
    const std::string list = given + ",";
    for (std::string_view rest = list; !rest.empty();) {
      const std::optional<u64> device = parse_number(trimmed(take_until(rest, ',')));
      if (!device || *device > 1023 || engine.devices.size() == kMostDevices)
        throw CLI::ValidationError(
            "--device takes up to 64 numbers from 0, with commas between, such as 0,1");
      engine.devices.push_back(static_cast<int>(*device));
    }
  });
  parser.number("--threads", engine.threads, 1024,
                "Worker threads; by default one for each usable processor");
}

void add_password_options(Parser& parser, PasswordOptions& password) {
  parser.path("--password-file", "FILE", password.file,
              "Take the key's password from this file's first line");
  parser.path("--password-env", "VAR", password.variable, "Take it from this environment variable");
  parser.flag("--ask-password", password.ask, "Ask for it on the terminal");
}

void add_secret_key_options(Parser& parser, RunOptions& run, PasswordOptions& password) {
  parser.group("Keys");
  parser.repeated("-k,--key", "KEY", run.key_paths,
                  "A file or folder of secret keys, or - for standard input");
  parser.repeated("--key-env", "VAR", run.key_variables,
                  "An environment variable that holds keys in PEM, or a key file in base64");
  add_password_options(parser, password);
}

void add_key_mode(Parser& parser, std::optional<KeyMode>& mode, const std::string& help) {
  auto choices =
      named<std::optional<KeyMode>>(std::array{KeyMode::tree, KeyMode::balanced, KeyMode::per_item});
  choices.emplace(choices.begin(), "auto", std::nullopt);
  parser.choice("--key-mode", mode, choices, help);
}

void add_run_options(Parser& parser, RunOptions& run, Scope& scope) {
  Selection& selection = scope.selection;
  parser.path("--manifest", "FILE", selection.manifest, "Take the files from this list; - is standard input");
  parser.path("--root", "DIR", selection.root, "Make names relative to this folder");
  parser.repeated("--exclude", "GLOB", selection.excludes, "Skip files and folders whose names match");
  parser.flag("--follow-links", selection.follows_links,
              "With --bundle, cover what the links in a folder point to");
  parser.text("--shard", "I/N", "Handle only part I of N; join the parts' bundles with cat",
              [&selection](const std::string& given) {
                selection.shard = Shard::parse(given);
                if (!selection.shard)
                  throw CLI::ValidationError("--shard takes I/N with I from 1 to N, such as 2/8");
              });
  parser.path("--records", "FILE", run.records, "Answer JSON Lines on standard output; - is standard input");
  parser.group("Output");
  parser.path("--report", "FILE", scope.report, "Write a JSON report; - is standard output");
  parser.flag("-q,--quiet", run.quiet, "Print only failures and warnings");
  add_engine_options(parser, run.engine);
}

Command parse_keygen(const std::vector<std::string>& arguments) {
  KeygenOptions options;
  Parser parser("keygen",
                "Makes NAME.key, the secret key, and NAME.pub. A password option encrypts the first.");
  parser.group("The key");
  parser.path("-o,--output", "NAME", options.request.name, "The files' name without its ending")->required();
  parser.choice("-a,--algorithm", options.request.algorithm, algorithms(false),
                "By default falcon-512; ed25519 is for signing beside Falcon");
  parser.number("--count", options.request.count, 1'000'000'000, "How many keys to put in the two files");
  parser.path("--names", "FILE", options.names,
              "Make a pair for each name in this file, in the folder that -o names");
  add_password_options(parser, options.password);
  parser.group("Output");
  parser.flag("-q,--quiet", options.quiet, "Print only failures and warnings");
  add_engine_options(parser, options.engine);
  parser.parse(arguments, R"(
  falcongpu keygen -o release --ask-password
  falcongpu keygen -o devices -a falcon-1024 --count 1000
  falcongpu keygen -o fleet --names serial-numbers.txt
)");
  if (options.names && options.request.count != 1) parser.refuse("--count does not go with --names");
  if (const auto conflict = conflict_in(options.password)) parser.refuse(*conflict);
  return options;
}

std::string only_operand(const Parser& parser, const std::vector<std::string>& operands,
                         const char* otherwise) {
  if (operands.size() != 1) parser.refuse(otherwise);
  return operands.front();
}

Command parse_key_public(const std::vector<std::string>& arguments) {
  PublicKeyOptions options;
  Parser parser("key public",
                "Writes the public half of each key in a file: falcongpu key public KEY -o FILE");
  parser.path("-o,--output", "FILE", options.output, "A new file; by default standard output");
  parser.group("Encrypted keys");
  add_password_options(parser, options.password);
  options.path = only_operand(parser,
                              parser.parse(arguments, "\n  falcongpu key public release.key -o release.pub\n",
                                           "KEY is a file, or - for standard input."),
                              "key public takes one file");
  if (const auto conflict = conflict_in(options.password)) parser.refuse(*conflict);
  return options;
}

Command parse_key_password(const std::vector<std::string>& arguments) {
  KeyPasswordOptions options;
  Parser parser("key password", "Sets, changes or removes a key file's password: falcongpu key password KEY");
  parser.flag("-q,--quiet", options.quiet, "Print only failures and warnings");
  parser.group("The old password");
  add_password_options(parser, options.password);
  parser.group("The new password");
  parser.path("--new-password-file", "FILE", options.new_password.file,
              "Take it from this file's first line");
  parser.path("--new-password-env", "VAR", options.new_password.variable,
              "Take it from this environment variable");
  parser.flag("--remove", options.remove, "Leave the keys unencrypted");
  options.path = only_operand(parser,
                              parser.parse(arguments, R"(
  falcongpu key password release.key
  falcongpu key password release.key --password-env OLD --new-password-env NEW
)",
                                           "A password that no option gives is asked for on the terminal."),
                              "key password takes one file");
  if (const auto conflict = conflict_in(options)) parser.refuse(*conflict);
  return options;
}

Command parse_key(const std::vector<std::string>& arguments) {
  const std::vector<std::string> rest(arguments.begin() + 1, arguments.end());
  const std::string chore = rest.empty() ? "" : rest.front();
  if (chore == "public") return parse_key_public(rest);
  if (chore == "password") return parse_key_password(rest);
  if (chore == "--help" || chore == "-h") return ShowText{kKeyOverview};
  throw usage_error("key needs public or password", "see falcongpu key --help");
}

// The text of --expires is returned too, since a span does not go with everything.
void add_terms_and_changes(Parser& parser, SignRequest& request, std::string& expires,
                           std::vector<std::string>& dropped) {
  parser.group("What each signature says");
  parser.text("--note", "TEXT", "Sign this too, such as a version",
              [&request](const std::string& note) { request.terms.note = note; });
  parser.value("--serial", "N", request.terms.validity.serial, serial_from,
               "A number that rises with each release");
  parser.value(
      "--expires", "WHEN", request.terms.validity.expires,
      [&expires](const std::string& given) { return expiry_from(expires = given); },
      "A date, an RFC 3339 time, or a span such as 12h or 30d");
  parser.choice(
      "--hash", request.hash, named<std::optional<HashKind>>(kHashKinds),
      "By default a manifest's own, or the one that suits the key; fsverity is fastest on large files");
  parser.group("Signing again");
  parser.flag("--only-new", request.only_new,
              "Reject files that have changed or gone since they were signed");
  parser.flag("--add", request.add, "Keep the bundle's other names, without reading their files");
  parser.value("--min-serial", "N", request.min_serial, serial_from,
               "With either, the lowest serial that the old bundle may have");
  parser.repeated("--drop-key", "FINGERPRINT", dropped, "Remove this key's signatures");
  parser.flag("--prune", request.prune, "Remove sidecars whose files are gone");
  parser.flag("--force", request.force, "Sign every file anew, whatever is there");
  parser.flag("--dry-run", request.dry_run, "Say what would change, and write nothing but a report");
}

Command parse_sign(const std::vector<std::string>& arguments) {
  SignOptions options;
  SignRequest& request = options.request;
  LayoutFlags layout;
  Parser parser("sign", "Signs files and folders: falcongpu sign -k KEY [OPTIONS] PATH...");
  add_secret_key_options(parser, options.run, options.password);
  parser.path("--signer", "SOCKET", options.signer, "Have falcongpu serve sign, in place of a key");
  parser.repeated("-p,--public-key", "PUB", options.signers_keys,
                  "Which of the signer's keys to use; by default all");
  parser.group("Signatures");
  parser.path("--bundle", "FILE", request.layout.bundle, "Write one sealed bundle instead of sidecars");
  parser.flag("--sidecars", layout.sidecars, "Write sidecars as well as the bundle");
  parser.flag("--raw", layout.raw, "Write bare Falcon signatures to FILE.falcon");
  parser.flag("--pad", request.pad, "Fill raw signatures to 666 or 1,280 bytes");
  parser.flag("--append", layout.appended, "With --raw, write the image followed by its padded signature");
  parser.path("-o,--output", "FILE", request.layout.signature, "Where --append writes that");
  std::string expires;
  std::vector<std::string> dropped;
  add_terms_and_changes(parser, request, expires, dropped);
  parser.group("Which files");
  parser.flag("--trust-digests", request.trust_digests,
              "Sign the manifest's digests without reading the files");
  add_run_options(parser, options.run, request);
  add_key_mode(parser, request.key_mode, "How much of each key is kept expanded");
  request.selection.paths = parser.parse(arguments, R"(
  falcongpu sign -k release.key dist
  falcongpu sign -k release.key --bundle dist.fsig --note 1.2.0 --serial 12 --expires 90d dist
  falcongpu sign -k release.key --bundle pool.fsig --only-new pool
  falcongpu sign -k device.key --raw --append -o signed.bin firmware.bin
)",
                                         "Each PATH is a file or a folder.");
  request.layout.beside = layout.choose(request.layout);
  for (const std::string& key : dropped)
    request.dropped_keys.insert(Parser::naming("--drop-key", fingerprint_from, key));
  if (parse_span(expires) && request.selection.shard)
    parser.refuse("all shards must have the same expiry, so give --expires a date or a time, not a span");
  if (const auto conflict = conflict_in(options, layout)) parser.refuse(*conflict);
  return options;
}

Command parse_verify(const std::vector<std::string>& arguments) {
  VerifyOptions options;
  VerifyRequest& request = options.request;
  Policy& expected = request.policy;
  LayoutFlags layout;
  Parser parser("verify", "Checks files and folders: falcongpu verify -p PUB [OPTIONS] PATH...");
  parser.group("Keys");
  parser.repeated("-p,--public-key", "PUB", options.run.key_paths, "A file or folder of trusted public keys");
  parser.repeated("--key-env", "VAR", options.run.key_variables,
                  "An environment variable that holds keys in PEM, or a key file in base64");
  parser.group("Signatures");
  parser.path("--bundle", "FILE", request.layout.bundle, "Check against this bundle instead of sidecars");
  parser.flag("--raw", layout.raw, "Check bare Falcon signatures in FILE.falcon");
  parser.flag("--appended", layout.appended, "With --raw, check the signature at the end of each file");
  parser.path("--signature", "FILE", request.layout.signature,
              "The signature of a single file or list, if it is not beside it");
  parser.text("--note", "TEXT", "Reject any other note",
              [&expected](const std::string& note) { expected.note = note; });
  parser.path("--name", "NAME", expected.name, "The name that a single file must be signed under");
  parser.flag("--any-name", expected.any_name, "Do not compare names");
  parser.group("Trust");
  parser.number("--threshold", expected.threshold, kLargestThreshold,
                "How many different keys must have signed; by default 1");
  parser.repeated("--revoked", "FILE", request.revoked_files,
                  "Accept nothing from the keys whose fingerprints are in this file");
  parser.value("--min-serial", "N", expected.min_serial, serial_from, "Reject a lower serial, or none");
  parser.path("--serial-file", "FILE", request.serial_file, "Keep that number in this file between runs");
  parser.value("--at", "WHEN", request.at, moment_from,
               "Judge expiry at this date or time, and not by the clock");
  parser.group("Which files");
  parser.path("--checksums", "FILE", options.checksums,
              "Check this signed list, then the files given, or else all that it lists");
  parser.flag("--ignore-missing", request.ignore_missing,
              "With --checksums, check the listed files that are there");
  add_run_options(parser, options.run, request);
  request.selection.paths = parser.parse(arguments, R"(
  falcongpu verify -p release.pub dist
  falcongpu verify -p release.pub --bundle dist.fsig --note 1.2.0 dist
  falcongpu verify -p release.pub --checksums SHA256SUMS app.tgz
  falcongpu verify -p release.pub --checksums repo/repodata/repomd.xml
  falcongpu verify -p keys --threshold 2 --serial-file seen.json --bundle dist.fsig dist
)",
                                         "Each PATH is a file or a folder.");
  request.layout.beside = layout.choose(request.layout);
  if (expected.name) expected.name = tidy_name(*expected.name);
  if (const auto conflict = conflict_in(options, layout)) parser.refuse(*conflict);
  return options;
}

Command parse_serve(const std::vector<std::string>& arguments) {
  ServeOptions options;
  Parser parser(
      "serve",
      "Holds keys, and signs for whoever can reach a Unix socket: falcongpu serve -k KEY --socket PATH");
  add_secret_key_options(parser, options.run, options.password);
  parser.group("The service");
  parser.path("--socket", "PATH", options.socket,
              "Where to listen; not needed if systemd hands over a socket");
  parser.path("--group", "NAME", options.group, "Let this group connect too");
  parser.flag("--allow-raw", options.service.allows_raw, "Also make raw signatures, of any message");
  parser.path("--log", "FILE", options.service.log, "Record each signature there before it is sent");
  parser.flag("-q,--quiet", options.run.quiet, "Print only failures and warnings");
  add_engine_options(parser, options.run.engine, "Where floods are signed; auto takes a GPU if one works");
  add_key_mode(parser, options.service.key_mode, "How much of each key is kept expanded");
  parser.parse(arguments, R"(
  falcongpu serve -k release.key --socket /run/falcongpu/release --group builders --log signed.jsonl
  falcongpu sign --signer /run/falcongpu/release --bundle dist.fsig dist
)");
  if (const auto conflict = conflict_in(options)) parser.refuse(*conflict);
  return options;
}

Command parse_inspect(const std::vector<std::string>& arguments) {
  InspectOptions options;
  Parser parser("inspect",
                "Describes a key, signature or bundle without verifying it: falcongpu inspect FILE");
  parser.flag("--json", options.json, "Print the description as JSON");
  parser.flag("--c-array", options.c_array, "Print public keys as a C header; it may take several files");
  parser.path("--symbol", "NAME", options.symbol, "The key's name in that header");
  parser.group("Encrypted keys");
  add_password_options(parser, options.password);
  options.paths = parser.parse(arguments, R"(
  falcongpu inspect dist.fsig
  falcongpu inspect --c-array device.pub > key.h
)",
                               "An encrypted key is opened only with a password option.");
  if (const auto conflict = conflict_in(options)) parser.refuse(*conflict);
  return options;
}

Command parse_bench(const std::vector<std::string>& arguments) {
  BenchOptions options;
  Parser parser("bench",
                "Measures this machine, with every check on. By default it also times each key mode,\n"
                "the stages, the sweeps and a tree of files.");
  parser.group("What to time");
  parser.choice("--operation", options.operation,
                named<std::optional<Operation>>(
                    std::array{Operation::keygen, Operation::sign, Operation::verify, Operation::records,
                               Operation::files, Operation::bytes, Operation::service}),
                "Time only this");
  parser.choice("-a,--algorithm", options.algorithm, algorithms(true), "By default both");
  parser.number("--files", options.files, 100'000'000, "How many files of 4 KiB to sign and verify");
  parser.choice("--layout", options.layout,
                Choices<std::optional<BenchLayout>>{{"bundle", BenchLayout::bundle},
                                                    {"sidecars", BenchLayout::sidecars}},
                "With --operation files, time only this layout");
  parser.number("--mebibytes", options.mebibytes, 1 << 20, "With --operation bytes, the size of the file");
  parser.choice("--hash", options.hash, named<std::optional<HashKind>>(kHashKinds),
                "With --operation bytes, time only this hash");
  parser.flag("--stages", options.stages, "Also time each stage");
  parser.flag("--sweep", options.sweep, "Also vary the batch, the block size and the streams");
  parser.number("--keys", options.keys, 1 << 20, "How many keys take turns");
  add_key_mode(parser, options.key_mode,
               "How much of each key is kept expanded; raw sends a key with each item");
  parser.text("--seconds", "S", "About how long to time each case", [&options](const std::string& given) {
    if (!CLI::detail::lexical_cast(given, options.seconds) ||
        !(options.seconds > 0 && options.seconds <= 3600)) {
      throw CLI::ValidationError("--seconds takes a number above 0, up to 3600");
    }
  });
  add_engine_options(parser, options.engine, "auto measures each that works", Fpga::left_out);
  parser.number("--batch", options.batch, 1 << 20, "Items in a batch; by default the back end chooses");
  parser.number("--streams", options.streams, 256, "Batches under way at once");
  parser.choice("--block-size", options.engine.block_threads,
                Choices<u32>{{"32", 32}, {"64", 64}, {"128", 128}, {"256", 256}, {"512", kLargestBlock}},
                "Threads in a GPU's block");
  parser.group("Output");
  parser.path("--json", "FILE", options.json, "Write the results as JSON; - is standard output");
  parser.path("--plot", "FILE.svg", options.plot, "Draw the results; - is standard output");
  parser.parse(arguments, R"(
  falcongpu bench
  falcongpu bench --backend gpu --operation sign --json sign.json
)");
  if (const auto conflict = conflict_in(options)) parser.refuse(*conflict);
  return options;
}

}  // namespace

Command parse_command(const std::vector<std::string>& arguments) {
  constexpr const char* kHint =
      "the commands are keygen, key, sign, verify, serve, inspect and bench; see falcongpu --help";
  if (arguments.empty()) throw usage_error("no command was given", kHint);
  for (const std::string& argument : arguments) {  // later messages would repeat it into a log
    if (argument.find("-----BEGIN") != std::string::npos) {
      throw usage_error("a key's text was given as an argument",
                        "give its file, or the name of its variable to --key-env, without a $");
    }
  }
  const std::string& command = arguments.front();
  if (command == "--help" || command == "-h" || command == "help") return ShowText{kOverview};
  if (command == "--complete") return ShowText{completions_for(std::span(arguments).subspan(1))};
  if (command == "--version")
    return ShowText{concat("falcongpu ", FALCONGPU_VERSION, "\nback ends: cpu",
                           built_with_cuda() ? ", gpu" : "", built_with_fpga() ? ", fpga" : "", "\n")};
  try {
    if (command == "keygen") return parse_keygen(arguments);
    if (command == "key") return parse_key(arguments);
    if (command == "sign") return parse_sign(arguments);
    if (command == "verify") return parse_verify(arguments);
    if (command == "serve") return parse_serve(arguments);
    if (command == "inspect") return parse_inspect(arguments);
    if (command == "bench") return parse_bench(arguments);
  } catch (const Parser::ShowHelp& show) {
    return show.help;
  }
  throw usage_error("unknown command " + excerpt(command), kHint);
}

}  // namespace falcongpu::cli
