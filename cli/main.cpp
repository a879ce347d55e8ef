#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/process.hpp"
#include "cli/run.hpp"
#include "cli/signals.hpp"

namespace falcongpu::cli {
namespace {

Exit run(const ShowText& show) {
  print_output(show.text);
  return Exit::good;
}

__attribute__((noinline)) Exit run_arguments(const std::vector<std::string>& arguments) {
  Command command;
  try {
    command = parse_command(arguments);
  } catch (const Error&) {
    const Explanation why = explain_current_exception();
    print_error(why);
    report_usage_error(arguments, why);
    return Exit::unfinished;
  }
  return std::visit([](const auto& options) { return run(options); }, command);
}

}  // namespace
}  // namespace falcongpu::cli

int main(int argc, char** argv) {
  using namespace falcongpu;
  cli::prepare_process();
  const StopScope scope(cli::interrupts());
  const StackWipe wipe;
  try {
    return static_cast<int>(cli::run_arguments({argv + 1, argv + argc}));
  } catch (const std::exception&) {
    cli::print_error(explain_current_exception());
    return static_cast<int>(Exit::unfinished);
  }
}
