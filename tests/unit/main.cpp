#define DOCTEST_CONFIG_IMPLEMENT
#include <algorithm>
#include <iostream>

#include "tests/unit/support.hpp"

namespace {

constexpr int kSkipped = 77;
falcongpu::Backend* chosen = nullptr;

}  // namespace

falcongpu::Backend& falcongpu::test::backend() { return *chosen; }

int main(int argc, char** argv) try {
  using namespace falcongpu;
  const bool on_gpu = std::find(argv, argv + argc, std::string_view("--backend=gpu")) != argv + argc;
  const std::unique_ptr<Backend> backend = on_gpu ? make_gpu_backend(0) : make_cpu_backend();
  chosen = backend.get();
  std::cout << "Back end: " << backend->name() << ", " << backend->hardware() << '\n';
  if (test::outside_data().empty())
    std::cout << "SKIPPED: the tests of outside vectors; set FALCONGPU_TEST_DATA\n";
  return doctest::Context(argc, argv).run();
} catch (const falcongpu::Error& error) {
  if (!falcongpu::means_no_gpu(error)) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  std::cout << "SKIPPED: the GPU tests; " << error.what() << '\n';
  return kSkipped;
}
