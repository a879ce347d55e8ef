#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "core/base/work_queue.hpp"
#include "core/jobs/forecast.hpp"
#include "core/jobs/verify.hpp"
#include "core/stores/bundle_index.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

class SignableTree {
 public:
  static constexpr u64 kFiles = 320;

  explicit SignableTree(Beside beside = Beside::sidecar) {
    REQUIRE(mkdtemp(folder_.data()) != nullptr);
    std::filesystem::create_directory(folder_ + "/tree");
    request.selection.paths = {folder_ + "/tree"};
    request.layout.beside = beside;
    if (beside == Beside::nothing) request.layout.bundle = folder_ + "/all.fsig";
    rewrite(kFiles, "first");
  }
  SignableTree(const SignableTree&) = delete;
  SignableTree& operator=(const SignableTree&) = delete;
  ~SignableTree() { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path_of(u64 index) const { return concat(folder_, "/tree/", 1000 + index); }

  void rewrite(u64 files, std::string_view content) const {
    for (u64 index = 0; index < files; ++index) std::ofstream(path_of(index)) << content;
  }

  Exit sign(Engine& engine, const StopSource& stop = {}) {
    Report report;
    Job job(engine, progress, report, stop);
    sign_files(request, keys_, job);
    return report.exit();
  }
  void sign() { REQUIRE(sign(engine_) == Exit::good); }

  Exit verify(Engine& engine) {
    Report report;
    Job job(engine, progress, report);
    verify_files({static_cast<const Scope&>(request)}, public_halves(keys_), job);
    return report.exit();
  }

  u64 signatures_foreseen() {
    Report report;
    Job job(engine_, progress, report);
    job.list(request, {Intent::sign}, {});
    const Workload work = work_by_samples(request, public_halves(keys_), job);
    CHECK(work.signatures + work.verifications == kFiles);
    return work.signatures;
  }

  SignRequest request;
  Progress progress;

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "falcongpu-test-XXXXXX";
  SecretKeys keys_ = test_keys(Degree::falcon512, 1);
  Engine engine_{{.choice = BackendChoice::cpu, .threads = 1}, {}};
};

}  // namespace

TEST_CASE("the forecast counts only the files whose lines are out of date") {
  for (const Beside beside : {Beside::sidecar, Beside::nothing}) {
    constexpr u64 kFiles = SignableTree::kFiles;
    SignableTree tree(beside);
    CHECK(tree.signatures_foreseen() == kFiles);
    tree.sign();
    CHECK(tree.signatures_foreseen() == 0);
    tree.rewrite(kFiles / 2 - 5, "second");  // which ends between two samples
    CHECK(tree.signatures_foreseen() == kFiles / 2);
    tree.request.terms.note = "another release";
    CHECK(tree.signatures_foreseen() == kFiles);
  }
}

TEST_CASE("a file that is no longer as the walk saw it is looked at afresh") {
  const SignableTree tree;
  std::filesystem::remove(tree.path_of(0));
  CHECK_FALSE(InputFile::open_if_present(tree.path_of(0), KnownType::regular_file).has_value());
  std::filesystem::create_symlink(tree.path_of(1), tree.path_of(0));
  CHECK(InputFile::open_if_present(tree.path_of(0), KnownType::regular_file).value().read_at(0, 9) ==
        "first");
  std::filesystem::remove(tree.path_of(1));
  REQUIRE(mkfifo(tree.path_of(1).c_str(), 0600) == 0);
  CHECK_THROWS_AS(InputFile::open_if_present(tree.path_of(1), KnownType::regular_file), FileError);
}

TEST_CASE("an opener gives each path's own file, as it moves between folders") {
  const SignableTree tree;
  const std::string top = tree.request.selection.paths.front();
  std::vector<std::string> paths;
  for (const char* folder : {"/a/", "/a/a/", "/b/", "/a/"}) {
    std::filesystem::create_directories(top + folder);
    for (const char* name : {"x", "y", "z"})
      std::ofstream(paths.emplace_back(top + folder + name)) << folder << name;
  }
  Opener opener;
  for (const std::string& path : paths)
    CHECK(top + InputFile(path, Links::refuse, &opener).read_at(0, 99) == path);

  std::filesystem::create_symlink("x", top + "/a/link");
  CHECK_THROWS_AS(InputFile(top + "/a/link", Links::refuse, &opener), FileError);
  CHECK_THROWS_WITH_AS(InputFile(top + "/a/none", Links::refuse, &opener),
                       doctest::Contains((top + "/a/none").c_str()), FileError);
}

TEST_CASE("a search on many threads finds the same places, in order") {
  for (const std::size_t items : {0, 1, 8191, 8192, 8193, 100'000}) {
    const auto wanted = [](std::size_t place) { return place % 7 == 0 || (place + 1) % 8192 <= 1; };
    std::vector<std::size_t> expected;
    for (std::size_t place = 0; place < items; ++place) {
      if (wanted(place)) expected.push_back(place);
    }
    CHECK(places_where(items, 5, wanted) == expected);
  }
}

TEST_SUITE("backend") {
  TEST_CASE("two jobs run at once on one engine, and cancelling one leaves the other alone") {
    for (const Beside beside : {Beside::sidecar, Beside::nothing, Beside::raw_signature}) {
      Engine engine(
          {.choice = backend().name() == "gpu" ? BackendChoice::gpu : BackendChoice::cpu, .threads = 2},
          every_falcon());
      SignableTree endless(beside);
      SignableTree other(beside);
      std::filesystem::resize_file(endless.path_of(0), u64{1} << 40);
      const StopSource stop;
      auto cancelled = start_task([&] { return endless.sign(engine, stop); });
      while (endless.progress.done() <= SignableTree::kFiles / 2 || endless.progress.total() == 0)
        std::this_thread::yield();
      CHECK(other.sign(engine) == Exit::good);

      other.request.force = true;
      auto meanwhile = start_task(
          [&] { return other.sign(engine) == Exit::good ? other.verify(engine) : Exit::unfinished; });
      stop.request_stop();
      CHECK_THROWS_WITH(cancelled.get(), "interrupted");
      CHECK(meanwhile.get() == Exit::good);

      endless.rewrite(1, "short now");
      CHECK(endless.sign(engine) == Exit::good);
      CHECK(endless.verify(engine) == Exit::good);
    }
  }
}

TEST_CASE("a bundle is parsed without keys or an engine") {
  Progress progress;
  Warnings warnings;
  const BundleIndex index(NamedInput("tests/fixtures/format-1/bundle.fsig", NamedPipes::refuse),
                          {1, progress, warnings});
  REQUIRE(index.keys().size() == 2);
  for (const KeyLines& lines : index.keys()) {
    CHECK(lines.fault == "");
    CHECK_FALSE(lines.ours.has_value());
    CHECK(lines.find("VERSION")->verdict == Verdict::unchecked);
  }
}

TEST_CASE("every place is taken once, however few of the threads turn up") {
  for (const std::size_t places : {0, 1, 5, 64, 10'007}) {
    for (const unsigned threads : {1U, 3U, 8U}) {
      for (const std::size_t shares : {0, 1, 3, 8}) {
        WorkQueue queue(places, shares);
        std::vector<std::atomic<int>> taken(places);
        run_team(threads, [&](unsigned thread) {
          WorkQueue::Cursor cursor(queue, thread);
          while (const auto range = cursor.take(1 + 5 * thread)) {
            for (std::size_t place = range->first; place < range->end; ++place) ++taken.at(place);
          }
        });
        CHECK(std::ranges::all_of(taken, [](const std::atomic<int>& times) { return times == 1; }));
      }
    }
  }
}

TEST_CASE("each thread starts in a share of its own") {
  WorkQueue queue(100, 4);
  for (const std::size_t thread : {2, 0, 3, 1})
    CHECK(WorkQueue::Cursor(queue, thread).take(1)->first == 25 * thread);
}

}  // namespace falcongpu::test
