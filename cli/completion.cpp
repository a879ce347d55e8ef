#include "cli/completion.hpp"

#include <algorithm>

#include "cli/options.hpp"
#include "core/base/text.hpp"

namespace falcongpu::cli {

std::string completions_for(std::span<const std::string> words) {
  constexpr std::array<std::string_view, 7> kCommands = {"keygen", "key",     "sign", "verify",
                                                         "serve",  "inspect", "bench"};
  const std::string typed = words.empty() ? "" : words.back();
  std::string offers;
  const auto offer = [&](std::string_view word, std::string_view help = {}) {
    if (word.starts_with(typed)) offers += concat(word, help.empty() ? "" : "\t", help, "\n");
  };
  if (words.size() <= 1) {
    for (const std::string_view command : kCommands) offer(command);
    for (const std::string_view option : {"--help", "--version"}) offer(option);
    return offers;
  }
  if (std::ranges::count(kCommands, words.front()) == 0 ||
      std::ranges::count(words.first(words.size() - 1), "--") != 0)
    return "";
  std::vector<std::string> command = {words.front(), "--help"};
  if (words.front() == "key") {
    constexpr std::array<std::string_view, 2> kChores = {"public", "password"};
    if (words.size() == 2) std::ranges::for_each(kChores, offer);
    if (words.size() == 2 || std::ranges::count(kChores, words[1]) == 0) return offers;
    command.insert(command.begin() + 1, words[1]);
  }
  const std::vector<OptionHelp> options = std::get<ShowText>(parse_command(command)).options;
  for (const OptionHelp& option : options) {
    if (option.value.empty() || std::ranges::count(option.names, words[words.size() - 2]) == 0) continue;
    if (option.value.find('|') == std::string::npos) return "";
    for (std::string_view choices = option.value; !choices.empty();) offer(take_until(choices, '|'));
    return offers;
  }
  if (!typed.starts_with('-')) return "";
  for (const OptionHelp& option : options) offer(option.names.back(), option.help);
  return offers;
}

}  // namespace falcongpu::cli
