#include "cli/options.hpp"

#include <CLI/CLI.hpp>

#include "cli/completion.hpp"
#include "cli/hints.hpp"
#include "cli/option_rules.hpp"
#include "core/base/text.hpp"
#include "core/batch/signer.hpp"
#include "kernels/gpu_backend.hpp"

namespace falcongpu::cli {
namespace {

constexpr const char* kOverview = R"(Signs and verifies in bulk with Falcon, the post-quantum signature.

Usage:
  falcongpu keygen  -o NAME               make NAME.key and NAME.pub
  falcongpu sign    -k NAME.key PATH...   sign files and folders
  falcongpu verify  -p NAME.pub PATH...   check them
  falcongpu inspect FILE                  describe a key, signature or bundle
  falcongpu bench                         measure this machine
  falcongpu --version                     also lists the back ends
  falcongpu --complete WORD...            what a shell should offer

Exit status: 0 all good, 1 something was rejected, 2 the job could not be finished.
See falcongpu COMMAND --help, and man falcongpu.
)";

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

template <class T, class Values>
Choices<T> named(const Values& values) {
  Choices<T> choices;
  for (const auto value : values) choices.emplace_back(name_of(value), value);
  return choices;
}

Choices<const Algorithm*> algorithms() {
  Choices<const Algorithm*> choices;
  for (const Algorithm& algorithm : kAlgorithms) choices.emplace_back(algorithm.name, &algorithm);
  return choices;
}

// CLI11 reads meanings into "[a,b]", "[[aa]]" and "{}", more with each version, and gives an empty "--note="
// the next argument. No argument holds a NUL, so one after each mark hides them all, and can be taken out
// again.
std::string disguised(std::string_view argument) {
  std::string word;
  for (const char& c : argument) {
    word += c;
    const bool is_syntax = c == '-' || (c == '=' && &c != &argument.back());
    if (!is_syntax && std::isalnum(static_cast<u8>(c)) == 0) word += '\0';
  }
  return word;
}

std::string as_typed(std::string word) {
  std::erase(word, '\0');
  return word;
}

// One command's options. Each command is parsed on its own, so that a file may be called "sign".
class Parser {
 public:
  Parser(const std::string& command, const std::string& summary) : app_(summary, "falcongpu " + command) {
    app_.allow_extras();
    app_.get_formatter()->column_width(34);
  }

  // The heading under which the help shows the options that follow.
  void group(const std::string& heading) { app_.option_defaults()->group(heading); }

  void flag(const std::string& names, bool& value, const std::string& help) {
    app_.add_flag(names, value, help);
  }

  CLI::Option* text(const std::string& names, const std::string& placeholder, const std::string& help,
                    const std::function<void(const std::string&)>& take) {
    const auto take_word = [take](const std::string& word) { take(as_typed(word)); };
    return app_.add_option_function<std::string>(names, take_word, help)->type_name(placeholder);
  }

  // An empty value is refused, since an unset shell variable must not quietly change the job.
  template <class Text>
  CLI::Option* path(const std::string& names, const std::string& placeholder, Text& value,
                    const std::string& help) {
    return text(names, placeholder, help,
                [names, &value](const std::string& given) { value = not_empty(names, given); });
  }

  void repeated(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                const std::string& help) {
    const auto take = [names, &values](const CLI::results_t& given) {
      for (const std::string& each : given) values.push_back(not_empty(names, as_typed(each)));
      return true;
    };
    app_.add_option(names, take, help + " (may repeat)")->type_name(placeholder)->take_all();
  }

  template <class Number>
  void number(const std::string& names, Number& value, u64 largest, const std::string& help,
              u64 smallest = 1) {
    text(names, "N", help, [=, &value](const std::string& given) {
      const std::optional<u64> parsed = parse_number(given);
      if (!parsed || *parsed < smallest || *parsed > largest) {
        throw CLI::ValidationError(
            concat(names, " takes a whole number from ", smallest, " to ", with_commas(largest)));
      }
      value = static_cast<Number>(*parsed);
    });
  }

  template <class T>
  void choice(const std::string& names, T& value, const Choices<T>& choices, const std::string& help) {
    std::string all;
    for (const auto& [name, meaning] : choices) all += (all.empty() ? "" : "|") + name;
    text(names, all, help, [=, &value](const std::string& given) {
      for (const auto& [name, meaning] : choices) {
        if (name != lower_case(given)) continue;
        value = meaning;
        return;
      }
      throw CLI::ValidationError(concat(names, " takes ", all, ", not ", excerpt(given)));
    });
  }

  // Returns the operands. Without `operands_help` there must be none.
  std::vector<std::string> parse(const std::vector<std::string>& arguments, std::string_view examples,
                                 const std::string& operands_help = "") {
    std::vector<std::string> last_first;
    std::transform(arguments.rbegin(), arguments.rend() - 1, std::back_inserter(last_first), disguised);
    try {
      app_.parse(last_first);
    } catch (const CLI::CallForHelp&) {
      throw ShowHelp{
          {concat(app_.help(), operands_help, operands_help.empty() ? "" : "\n\n", "Examples:", examples),
           described_options()}};
    } catch (const CLI::ArgumentMismatch& error) {
      std::string_view text = error.what();
      refuse(concat(take_until(text, ':'), " takes exactly one value"));
    } catch (const CLI::Error& error) {
      refuse(error.what());
    }
    std::vector<std::string> operands;
    bool options_ended = false;
    for (const std::string& word : app_.remaining()) {
      const std::string argument = as_typed(word);
      if (!options_ended && argument == "--") {
        options_ended = true;
      } else if (!options_ended && argument.size() > 1 && argument.front() == '-') {
        refuse("unknown option " + argument);
      } else {
        operands.push_back(argument);
      }
    }
    if (operands_help.empty() && !operands.empty()) refuse("unexpected argument " + operands.front());
    return operands;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw usage_error(cause, concat("see ", app_.get_name(), " --help"));
  }

  struct ShowHelp {
    ShowText help;
  };

 private:
  [[nodiscard]] std::vector<OptionHelp> described_options() const {
    std::vector<OptionHelp> options;
    for (const CLI::Option* option : app_.get_options()) {
      OptionHelp& described = options.emplace_back();
      for (const std::string& name : option->get_snames()) described.names.push_back("-" + name);
      for (const std::string& name : option->get_lnames()) described.names.push_back("--" + name);
      if (option->get_expected_min() != 0) described.value = option->get_type_name();
      described.help = option->get_description();
    }
    return options;
  }

  static std::string not_empty(const std::string& names, const std::string& given) {
    if (given.empty()) throw CLI::ValidationError(names + " was given an empty value");
    return given;
  }

  CLI::App app_;
};

void add_engine_options(Parser& parser, EngineOptions& engine,
                        const std::string& backend_help = "Where the work runs; auto picks the faster") {
  parser.group("Hardware");
  parser.choice(
      "--backend", engine.choice,
      {{"auto", BackendChoice::automatic}, {"cpu", BackendChoice::cpu}, {"gpu", BackendChoice::gpu}},
      backend_help);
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
  parser.choice("-a,--algorithm", options.request.algorithm, algorithms(), "By default falcon-512");
  parser.number("--count", options.request.count, 1'000'000'000, "How many keys to put in the two files");
  add_password_options(parser, options.password);
  parser.group("Output");
  parser.flag("-q,--quiet", options.quiet, "Print only failures and warnings");
  add_engine_options(parser, options.engine);
  parser.parse(arguments, R"(
  falcongpu keygen -o release --ask-password
  falcongpu keygen -o devices -a falcon-1024 --count 1000
)");
  if (const auto conflict = conflict_in(options.password)) parser.refuse(*conflict);
  return options;
}

Command parse_sign(const std::vector<std::string>& arguments) {
  SignOptions options;
  SignRequest& request = options.request;
  LayoutFlags layout;
  Parser parser("sign", "Signs files and folders: falcongpu sign -k KEY [OPTIONS] PATH...");
  parser.group("Keys");
  parser.repeated("-k,--key", "KEY", options.run.key_paths,
                  "A file or folder of secret keys, or - for standard input");
  parser.repeated("--key-env", "VAR", options.run.key_variables,
                  "An environment variable that holds keys in PEM");
  add_password_options(parser, options.password);
  parser.group("Signatures");
  parser.path("--bundle", "FILE", request.layout.bundle, "Write one sealed bundle instead of sidecars");
  parser.flag("--sidecars", layout.sidecars, "Write sidecars as well as the bundle");
  parser.flag("--raw", layout.raw, "Write bare Falcon signatures to FILE.falcon");
  parser.flag("--pad", request.pad, "Fill raw signatures to 666 or 1,280 bytes");
  parser.text("--note", "TEXT", "Sign this too, such as a version",
              [&request](const std::string& note) { request.note = note; });
  parser.choice(
      "--hash", request.hash, named<std::optional<HashKind>>(kHashKinds),
      "By default a manifest's own, or the one that suits the key; fsverity is fastest on large files");
  parser.flag("--prune", request.prune, "Remove sidecars whose files are gone");
  parser.flag("--force", request.force, "Sign every file anew, whatever is there");
  parser.group("Which files");
  parser.flag("--trust-digests", request.trust_digests,
              "Sign the manifest's digests without reading the files");
  add_run_options(parser, options.run, request);
  add_key_mode(parser, request.key_mode, "How much of each key is kept expanded");
  request.selection.paths = parser.parse(arguments, R"(
  falcongpu sign -k release.key dist
  falcongpu sign -k release.key --bundle dist.fsig --note 1.2.0 dist
  falcongpu sign -k device.key --raw --pad firmware.bin
)",
                                         "Each PATH is a file or a folder.");
  request.layout.beside = layout.choose(request.layout);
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
                  "An environment variable that holds keys in PEM");
  parser.group("Signatures");
  parser.path("--bundle", "FILE", request.layout.bundle, "Check against this bundle instead of sidecars");
  parser.flag("--raw", layout.raw, "Check bare Falcon signatures in FILE.falcon");
  parser.text("--note", "TEXT", "Reject any other note",
              [&expected](const std::string& note) { expected.note = note; });
  parser.path("--name", "NAME", expected.name, "The name that a single file must be signed under");
  parser.flag("--any-name", expected.any_name, "Do not compare names");
  parser.group("Which files");
  parser.path("--checksums", "FILE", options.checksums, "Check this signed list, then all that it lists");
  add_run_options(parser, options.run, request);
  request.selection.paths = parser.parse(arguments, R"(
  falcongpu verify -p release.pub dist
  falcongpu verify -p release.pub --bundle dist.fsig --note 1.2.0 dist
  falcongpu verify -p release.pub --checksums SHA256SUMS
)",
                                         "Each PATH is a file or a folder.");
  request.layout.beside = layout.choose(request.layout);
  if (expected.name) expected.name = tidy_name(*expected.name);
  if (const auto conflict = conflict_in(options, layout)) parser.refuse(*conflict);
  return options;
}

Command parse_inspect(const std::vector<std::string>& arguments) {
  InspectOptions options;
  Parser parser("inspect",
                "Describes a key, signature or bundle without verifying it: falcongpu inspect FILE");
  parser.flag("--c-array", options.c_array, "Print a key's public half as a C header");
  parser.group("Encrypted keys");
  add_password_options(parser, options.password);
  const std::vector<std::string> operands =
      parser.parse(arguments, R"(
  falcongpu inspect dist.fsig
  falcongpu inspect --c-array device.pub > key.h
)",
                   "An encrypted key is opened only with a password option.");
  if (operands.size() != 1) parser.refuse("inspect takes one file");
  if (const auto conflict = conflict_in(options.password)) parser.refuse(*conflict);
  options.path = operands.front();
  return options;
}

Command parse_bench(const std::vector<std::string>& arguments) {
  BenchOptions options;
  Parser parser("bench",
                "Measures this machine, with every check on. By default it also times each key mode,\n"
                "the stages, the sweeps and a tree of files.");
  parser.group("What to time");
  parser.choice(
      "--operation", options.operation,
      named<std::optional<Operation>>(std::array{Operation::keygen, Operation::sign, Operation::verify,
                                                 Operation::records, Operation::files, Operation::bytes}),
      "Time only this");
  parser.choice("-a,--algorithm", options.algorithm, algorithms(), "By default both");
  parser.number("--files", options.files, 100'000'000, "How many files of 4 KiB to sign and verify");
  parser.choice("--layout", options.layout,
                Choices<std::optional<BenchLayout>>{{"bundle", BenchLayout::bundle},
                                                    {"sidecars", BenchLayout::sidecars}},
                "Time files only with this");
  parser.number("--mebibytes", options.mebibytes, 1 << 20, "The size of the file that bytes are timed on");
  parser.choice("--hash", options.hash, named<std::optional<HashKind>>(kHashKinds),
                "Time bytes only with this");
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
  add_engine_options(parser, options.engine, "auto measures each that works");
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
      "the commands are keygen, sign, verify, inspect and bench; see falcongpu --help";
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
    return ShowText{
        concat("falcongpu ", FALCONGPU_VERSION, "\nback ends: cpu", built_with_cuda() ? ", gpu" : "", "\n")};
  try {
    if (command == "keygen") return parse_keygen(arguments);
    if (command == "sign") return parse_sign(arguments);
    if (command == "verify") return parse_verify(arguments);
    if (command == "inspect") return parse_inspect(arguments);
    if (command == "bench") return parse_bench(arguments);
  } catch (const Parser::ShowHelp& show) {
    return show.help;
  }
  throw usage_error("unknown command " + excerpt(command), kHint);
}

}  // namespace falcongpu::cli
