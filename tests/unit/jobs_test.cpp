#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/jobs/forecast.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

class SignableTree {
 public:
  static constexpr u64 kFiles = 320;

  explicit SignableTree(Layout layout) {
    REQUIRE(mkdtemp(folder_.data()) != nullptr);
    std::filesystem::create_directory(folder_ + "/tree");
    request.selection.paths = {folder_ + "/tree"};
    request.selection.layout = layout;
    if (has_bundle(layout)) request.selection.bundle = folder_ + "/all.fsig";
    rewrite(kFiles, "first");
  }
  SignableTree(const SignableTree&) = delete;
  SignableTree& operator=(const SignableTree&) = delete;
  ~SignableTree() { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path_of(u64 index) const { return concat(folder_, "/tree/", 1000 + index); }

  void rewrite(u64 files, std::string_view content) const {
    for (u64 index = 0; index < files; ++index) std::ofstream(path_of(index)) << content;
  }

  void sign() {
    Report report;
    Job job = {engine_, progress_, report};
    sign_files(request, keys_, job);
    REQUIRE(report.exit() == Exit::good);
  }

  u64 signatures_foreseen() {
    Report report;
    Job job = {engine_, progress_, report};
    select_files(request.selection, Intent::sign, {}, job);
    const Workload work = work_by_samples(request, keys_, job);
    CHECK(work.signatures + work.verifications == kFiles);
    return work.signatures;
  }

  SignRequest request;

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "falcongpu-test-XXXXXX";
  SecretKeys keys_ = test_keys(Degree::falcon512, 1);
  Engine engine_{{BackendChoice::cpu, {0}, 1}, {}};
  Progress progress_;
};

}  // namespace

TEST_CASE("the forecast counts only the files whose lines are out of date") {
  for (const Layout layout : {Layout::sidecars, Layout::bundle}) {
    constexpr u64 kFiles = SignableTree::kFiles;
    SignableTree tree(layout);
    CHECK(tree.signatures_foreseen() == kFiles);
    tree.sign();
    CHECK(tree.signatures_foreseen() == 0);
    tree.rewrite(kFiles / 2 - 5, "second");  // which ends between two samples
    CHECK(tree.signatures_foreseen() == kFiles / 2);
    tree.request.note = "another release";
    CHECK(tree.signatures_foreseen() == kFiles);
  }
}

TEST_CASE("a file that is no longer as the walk saw it is looked at afresh") {
  const SignableTree tree(Layout::sidecars);
  std::filesystem::remove(tree.path_of(0));
  CHECK_FALSE(InputFile::open_if_present(tree.path_of(0), Sighting::regular_file).has_value());
  std::filesystem::create_symlink(tree.path_of(1), tree.path_of(0));
  CHECK(InputFile::open_if_present(tree.path_of(0), Sighting::regular_file).value().read_at(0, 9) == "first");
  std::filesystem::remove(tree.path_of(1));
  REQUIRE(mkfifo(tree.path_of(1).c_str(), 0600) == 0);
  CHECK_THROWS_AS(InputFile::open_if_present(tree.path_of(1), Sighting::regular_file), FileError);
}

TEST_CASE("an opener gives each path's own file, as it moves between folders") {
  const SignableTree tree(Layout::sidecars);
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

TEST_CASE("a job that the host limits asks CUDA for few queues, unless the user has chosen") {
  constexpr const char* kSetting = "CUDA_DEVICE_MAX_CONNECTIONS";
  const auto queues_for = [&](Pace pace) {
    const Engine engine({BackendChoice::cpu, {0}, 1, {}, pace}, {});
    const char* const asked = std::getenv(kSetting);
    std::string queues = asked == nullptr ? "" : asked;
    unsetenv(kSetting);
    return queues;
  };
  setenv(kSetting, "7", 1);
  CHECK(queues_for(Pace::host) == "7");
  CHECK(queues_for(Pace::host) == (built_with_cuda() ? "4" : ""));
  CHECK(queues_for(Pace::back_end) == (built_with_cuda() ? "32" : ""));
}

TEST_CASE("every place is dealt once, however few of the threads turn up") {
  for (const std::size_t places : {0, 1, 5, 64, 10'007}) {
    for (const unsigned threads : {1U, 3U, 8U}) {
      for (const std::size_t shares : {0, 1, 3, 8}) {
        Dealer dealer(places, shares);
        std::vector<std::atomic<int>> dealt(places);
        run_team(threads, [&](unsigned thread) {
          Dealer::Hand hand(dealer, thread);
          while (const auto stretch = hand.take(1 + 5 * thread)) {
            for (std::size_t place = stretch->first; place < stretch->end; ++place) ++dealt.at(place);
          }
        });
        CHECK(std::ranges::all_of(dealt, [](const std::atomic<int>& times) { return times == 1; }));
      }
    }
  }
}

TEST_CASE("each thread starts in a share of its own") {
  Dealer dealer(100, 4);
  for (const std::size_t thread : {2, 0, 3, 1})
    CHECK(Dealer::Hand(dealer, thread).take(1)->first == 25 * thread);
}

}  // namespace falcongpu::test
