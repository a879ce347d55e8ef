// CLI11, as the commands use it.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/hints.hpp"
#include "cli/options.hpp"
#include "core/base/text.hpp"

namespace falcongpu::cli {

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

template <class T, class Values>
Choices<T> named(const Values& values) {
  Choices<T> choices;
  for (const auto value : values) choices.emplace_back(name_of(value), value);
  return choices;
}

// CLI11 reads meanings into "[a,b]", "[[aa]]" and "{}", more with each version, and gives an empty "--note="
// the next argument. No argument holds a NUL, so one after each mark hides them all, and can be taken out
// again.
inline std::string disguised(std::string_view argument) {
  std::string word;
  for (const char& c : argument) {
    word += c;
    const bool is_syntax = c == '-' || (c == '=' && &c != &argument.back());
    if (!is_syntax && std::isalnum(static_cast<u8>(c)) == 0) word += '\0';
  }
  return word;
}

inline std::string as_typed(std::string word) {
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

  // read(text) gives the value, or throws an Error that names it.
  template <class T, class Read>
  void value(const std::string& names, const std::string& placeholder, T& target, Read read,
             const std::string& help) {
    text(names, placeholder, help,
         [names, read, &target](const std::string& given) { target = naming(names, read, given); });
  }

  template <class Read>
  static auto naming(const std::string& names, Read read, const std::string& given) try {
    return read(given);
  } catch (const Error& error) {
    throw usage_error(concat(names, ": ", error.what()), "");
  }

  template <class Number>
  void number(const std::string& names, Number& value, u64 largest, const std::string& help,
              u64 smallest = 1) {
    text(names, "N", help, [=, &value](const std::string& given) {
      const std::optional<u64> parsed = parse_number(given);
      if (!parsed || *parsed < smallest || *parsed > largest) {
        throw CLI::ValidationError(concat(names, " takes a whole number from ", smallest, " to ",
                                          with_commas(largest), ", not ", excerpt(given)));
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

}  // namespace falcongpu::cli
