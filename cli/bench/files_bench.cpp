#include "cli/bench/files_bench.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <thread>

#include "cli/bench/file_floor.hpp"
#include "cli/bench/own_commands.hpp"
#include "core/files/descriptor.hpp"
#include "core/files/walk.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

namespace fs = std::filesystem;

class FilesBench {
 public:
  FilesBench(const FilesCase& files_case, const std::function<void(const FilesResult&)>& take)
      : case_(files_case),
        take_(take),
        floor_{{}, algorithm_of(files_case.degree).default_hash, 0, files_case.engine.threads} {}

  FilesBench(const FilesBench&) = delete;
  FilesBench& operator=(const FilesBench&) = delete;
  ~FilesBench() {
    try {
      remove_files("");  // many times sooner than the folder would
    } catch (const std::exception&) {
    }
  }

  void run() {
    constexpr u64 kSmallest = 30'000;
    run_self({"keygen", "--quiet", "-o", folder_ / "key", "-a", std::string(name_of(case_.degree))});
    for (const BenchLayout layout : case_.layouts) {
      std::vector<u64> sizes = {case_.files};
      while (case_.in_steps && layout == BenchLayout::bundle && sizes.front() / 3 >= kSmallest)
        sizes.insert(sizes.begin(), sizes.front() / 3);
      for (const u64 size : sizes) {
        grow_tree_to(size);
        time_layout(layout == BenchLayout::sidecars);
      }
    }
  }

 private:
  void grow_tree_to(u64 size) {
    const u64 in_a_folder = std::clamp<u64>((size - files_) / (4 * floor_.threads), 1, 1000);
    const std::size_t first_folder = floor_.folders.size();
    for (u64 first = files_; first < size; first += in_a_folder) {
      floor_.folders.push_back(folder_ / concat("tree/", first, "/"));
      fs::create_directories(floor_.folders.back());
    }
    parallel_for(floor_.folders.size() - first_folder, floor_.threads, [&](std::size_t index) {
      std::array<u64, 512> content{};
      fill_random(writable_bytes(content));
      const u64 first = files_ + index * in_a_folder;
      for (content[0] = first; content[0] < std::min(first + in_a_folder, size); ++content[0]) {
        const std::string path = concat(floor_.folders[first_folder + index], content[0]);
        const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        if (!file.is_open()) throw FileError::from_errno("write", path, errno);
        write_all(file.get(), text_of(object_bytes(content)), path);
      }
    });
    files_ = size;
  }

  // It does not stop for an interrupt. Returns how many there were.
  u64 remove_files(std::string_view ending) const {
    std::atomic<u64> removed{0};
    std::atomic<std::size_t> next{0};
    run_team(floor_.threads, [&](unsigned /*thread*/) {
      for (std::size_t index = next++; index < floor_.folders.size(); index = next++) {
        const std::string& folder = floor_.folders[index];
        list_folder(folder, [&](std::string_view name, EntryType /*type*/) {
          removed += name.ends_with(ending) && unlink(concat(folder, name).c_str()) == 0 ? 1 : 0;
        });
      }
    });
    return removed;
  }

  // No run may find signatures, or pay for another's writes.
  void start_afresh(bool sidecars) const {
    fs::remove(bundle());
    const u64 removed = sidecars ? remove_files(kSidecarEnding) : 0;
    syncfs(Descriptor::open(folder_ / "tree", O_RDONLY, "read").get());
    // For five seconds ext4 searches past every inode that was just freed, each time it makes a file.
    if (removed > 10'000) std::this_thread::sleep_for(std::chrono::seconds(6));
  }

  [[nodiscard]] std::string bundle() const { return folder_ / "bundle"; }

  Typical time(const std::function<void()>& prepare, const std::function<void()>& work) const {
    return time_rounds(case_.seconds, prepare, work);
  }

  void run_command(Operation operation, bool sidecars, const std::string& backend) const {
    const bool signing = operation == Operation::sign;
    Words words = {std::string(name_of(operation)), signing ? "-k" : "-p",
                   folder_ / (signing ? "key.key" : "key.pub"), folder_ / "tree"};
    if (!sidecars) words.insert(words.end(), {"--bundle", bundle()});
    run_self(std::move(words), case_.engine, backend);
  }

  // Of the first file, whose name is the shortest, so that the floor does no more than the commands.
  [[nodiscard]] std::size_t measure_line() const {
    const std::string file = floor_.folders.front() + "0";
    run_self({"sign", "--quiet", "-k", folder_ / "key.key", "--root", folder_ / "tree", file});
    const auto size = static_cast<std::size_t>(fs::file_size(concat(file, kSidecarEnding)));
    fs::remove(concat(file, kSidecarEnding));
    return size;
  }

  // The floors come first, so that each row can be shown as soon as it is measured.
  void time_layout(bool sidecars) {
    const std::function<void()> afresh = [&] { start_afresh(sidecars); };
    const std::function<void()> as_it_is = [] {};
    floor_.line_bytes = measure_line();
    const Typical signing =
        time(afresh, [&] { sidecars ? floor_.sign_to_sidecars() : floor_.sign_to_bundle(bundle()); });
    const Typical verifying = time(
        as_it_is, [&] { sidecars ? floor_.verify_from_sidecars() : floor_.verify_from_bundle(bundle()); });
    for (const Operation operation : {Operation::sign, Operation::verify}) {
      const bool signs = operation == Operation::sign;
      for (const std::string& backend : case_.backends) {
        take_({operation, sidecars, files_, backend,
               time(signs ? afresh : as_it_is, [&] { run_command(operation, sidecars, backend); }),
               (signs ? signing : verifying).median});
      }
    }
  }

  const FilesCase& case_;
  const std::function<void(const FilesResult&)>& take_;
  TemporaryFolder folder_;
  FileFloor floor_;
  u64 files_ = 0;
};

}  // namespace

void run_files_bench(const FilesCase& files_case, const std::function<void(const FilesResult&)>& take) {
  FilesBench(files_case, take).run();
}

std::optional<Crossover> find_crossover(const std::vector<FilesResult>& results, Operation operation) {
  std::map<u64, std::map<std::string, double>> by_size;
  for (const FilesResult& result : results) {
    if (result.operation == operation && !result.sidecars)
      by_size[result.files][result.backend] = result.seconds.median;
  }
  // The GPU's lag, as a straight line through the last two sizes. A lone size is taken to be all start-up.
  double last_files = 0;
  double last_lag = 0;
  std::optional<Crossover> crossover;
  for (const auto& [size, seconds] : by_size) {
    if (!seconds.contains("cpu") || !seconds.contains("gpu")) return std::nullopt;
    const auto files = static_cast<double>(size);
    const double lag = seconds.at("gpu") - seconds.at("cpu");
    if (last_files == 0) last_lag = seconds.at("gpu");
    crossover.reset();
    if (lag < last_lag)
      crossover = {static_cast<u64>(last_files + (files - last_files) * last_lag / (last_lag - lag)),
                   lag > 0};
    if (lag <= 0) break;
    last_files = files;
    last_lag = lag;
  }
  if (crossover && crossover->files > 10'000) crossover->files = (crossover->files + 5000) / 10'000 * 10'000;
  return crossover;
}

}  // namespace falcongpu
