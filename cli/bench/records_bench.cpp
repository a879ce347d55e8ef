#include "cli/bench/records_bench.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/batch/key_generator.hpp"
#include "core/jobs/records.hpp"

namespace falcongpu {
namespace {

constexpr const char* kTemporary = "a temporary file";

// It has no name, so nothing is left behind.
Descriptor temporary_file() {
  std::string path = std::filesystem::temp_directory_path() / "falcongpu-bench-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.is_open()) throw FileError::from_errno("write", path, errno);
  unlink(path.c_str());
  return file;
}

Descriptor write_requests(u64 count, const SecretKeys& keys) {
  Descriptor file = temporary_file();
  std::array<u64, 8> message{};
  fill_random(writable_bytes(message));
  std::string text;
  for (u64 id = 0; id < count; ++id) {
    message[0] = id;
    text += concat(R"({"id":)", id);
    if (keys.size() > 1)
      text += concat(R"(,"key":")", to_hex(keys[static_cast<KeyIndex>(id % keys.size())].fingerprint()), '"');
    append_base64(text += R"(,"message":")", object_bytes(message));
    text += "\"}\n";
    if (id % 8192 != 0 && id + 1 != count) continue;
    checkpoint();
    write_all(file.get(), std::exchange(text, {}), kTemporary);
  }
  return file;
}

}  // namespace

BenchResult run_records_bench(Engine& engine, const BenchCase& bench_case) {
  const double per_second_of_job = engine.backend().name() == "gpu" ? 2e6 : 2e3 * bench_case.threads;
  const auto count = static_cast<u64>(std::clamp(per_second_of_job * bench_case.seconds, 1.0, 5e6));
  const SecretKeys keys =
      generate_keys(engine.backend(), bench_case.degree, bench_case.keys, bench_case.threads);
  const Descriptor requests = write_requests(count, keys);
  std::vector<double> rates;
  std::vector<double> latencies;
  for (int round = 0; round <= kBenchRounds; ++round) {
    const Descriptor answers = temporary_file();
    lseek(requests.get(), 0, SEEK_SET);
    Progress progress;
    Report report;
    Job job(engine, progress, report, StopScope::current());
    const Stopwatch stopwatch;
    sign_records(
        concat("/dev/fd/", requests.get()), keys, bench_case.key_mode,
        [&answers](std::string_view text) { write_all(answers.get(), text, kTemporary); }, job);
    const double seconds = stopwatch.seconds();
    if (report.records.at(static_cast<std::size_t>(Status::newly_signed)) != count)
      throw Error(Code::none, "the benchmark left a record unsigned");
    if (round == 0) continue;
    rates.push_back(static_cast<double>(count) / seconds);
    latencies.push_back(1000 * seconds);
  }
  BenchCase settled = bench_case;
  settled.batch = static_cast<u32>(count);
  return {settled, std::string(engine.backend().name()), Typical::of(rates), Typical::of(latencies).median};
}

}  // namespace falcongpu
