#include <thread>

#include "tests/library/support.hpp"

namespace library_test {
namespace {

using Options = std::vector<std::pair<std::string, std::string>>;

struct JobWith : Job {
  explicit JobWith(const Options& options) {
    REQUIRE_OK(falcongpu_job_open(engine(), this));
    for (const auto& [name, value] : options)
      REQUIRE_OK(falcongpu_job_set(*this, name.c_str(), value.c_str()));
  }

  falcongpu_status_t sign(const Pair& pair) {
    REQUIRE_OK(falcongpu_job_start_signing(*this, &pair.secret, 1));
    return falcongpu_job_wait(*this, -1);
  }
  falcongpu_status_t verify(const Pair& pair) {
    REQUIRE_OK(falcongpu_job_start_verifying(*this, &pair.open, 1));
    return falcongpu_job_wait(*this, -1);
  }
  Json report() {
    size_t size = 0;
    REQUIRE(falcongpu_job_report(*this, nullptr, 0, &size) == FALCONGPU_TOO_SMALL);
    std::string json(size, 'x');
    REQUIRE_OK(falcongpu_job_report(*this, json.data(), size, &size));
    return Json::parse(json.c_str());
  }
};

TEST_CASE("a tree is signed and verified, and each ending has its report") {
  const Folder folder;
  folder.write("tree/one", "1");
  folder.write("tree/sub/two", "2");
  const Pair pair("a");
  const Options options = {{"path", folder / "tree"}, {"bundle", folder / "all.fsig"}, {"note", "v1"}};
  JobWith unsigned_yet(options);
  CHECK(unsigned_yet.verify(pair) == FALCONGPU_NOT_FOUND);
  CHECK(unsigned_yet.report()["exit"] == 2);

  JobWith signing(options);
  CHECK(signing.sign(pair) == FALCONGPU_OK);
  CHECK(signing.report()["counts"] == Json{{"signed", 2}});
  CHECK(signing.report()["backend"] == backend());
  CHECK(falcongpu_job_start_signing(signing, &pair.secret, 1) == FALCONGPU_BAD_ARGUMENT);
  CHECK(JobWith(options).verify(pair) == FALCONGPU_OK);
  CHECK(JobWith(options).verify(Pair("c")) == FALCONGPU_REJECTED);
  CHECK(JobWith({options[0], options[1], {"note", ""}}).verify(pair) == FALCONGPU_REJECTED);

  folder.write("tree/one", "changed");
  JobWith changed(options);
  CHECK(changed.verify(pair) == FALCONGPU_REJECTED);
  CHECK(std::string(falcongpu_last_error()).starts_with("one: changed"));
  CHECK(changed.report()["counts"] == Json{{"valid", 1}, {"changed", 1}});
}

TEST_CASE("jobs heed serials, expiry and the threshold") {
  const Pair pair("a");
  const auto verify_with = [&](const std::string& name, const std::string& value) {
    return JobWith({{"path", "tests/fixtures/format-2/with-terms"}, {name, value}}).verify(pair);
  };
  CHECK(verify_with("min-serial", "42") == FALCONGPU_OK);
  CHECK(verify_with("min-serial", "43") == FALCONGPU_REJECTED);
  CHECK(verify_with("at", "2099-01-01") == FALCONGPU_REJECTED);
  CHECK(verify_with("threshold", "2") == FALCONGPU_BAD_ARGUMENT);
  CHECK(verify_with("revoked", "absent") == FALCONGPU_NOT_FOUND);
}

TEST_CASE("a job never starts without an option that it was asked for") {
  const Pair pair("a");
  const std::pair<std::string, std::string> path = {"path", "tests/fixtures/format-1/tree"};
  REQUIRE(JobWith({path}).verify(pair) == FALCONGPU_OK);
  for (const char* const name : {"notes", "note"}) {
    const JobWith job({path, {"note", ""}});
    CHECK(falcongpu_job_set(job, name, "v2") == FALCONGPU_BAD_ARGUMENT);
    CHECK(falcongpu_job_start_verifying(job, &pair.open, 1) == FALCONGPU_BAD_ARGUMENT);
    CHECK(falcongpu_job_wait(job, -1) == FALCONGPU_BAD_ARGUMENT);
  }
  for (const Options& options :
       {Options{}, {path, {"hash", "sha512"}}, {path, {"bundle", ""}}, {{"path", ""}}})
    CHECK(falcongpu_job_start_verifying(JobWith(options), &pair.open, 1) == FALCONGPU_BAD_ARGUMENT);
}

TEST_CASE("a job shows its progress, and can be cancelled while another goes on") {
  constexpr uint64_t kEndless = uint64_t{1} << 40;
  const Folder folder;
  folder.write("huge", "");
  std::filesystem::resize_file(folder / "huge", kEndless);
  folder.write("small", "1");
  const Pair pair("a");
  JobWith endless({{"path", folder / "huge"}, {"bundle", folder / "huge.fsig"}});
  REQUIRE_OK(falcongpu_job_start_signing(endless, &pair.secret, 1));
  falcongpu_progress_t progress = {};
  while (progress.bytes_done == 0) {
    REQUIRE(falcongpu_job_wait(endless, 5) == FALCONGPU_RUNNING);
    REQUIRE_OK(falcongpu_job_progress(endless, &progress));
  }
  CHECK(progress.bytes == kEndless);
  JobWith other({{"path", folder / "small"}});
  REQUIRE_OK(falcongpu_job_start_signing(other, &pair.secret, 1));
  std::thread([&] { falcongpu_job_cancel(endless); }).join();
  CHECK(falcongpu_job_wait(endless, -1) == FALCONGPU_CANCELLED);
  CHECK(endless.report()["exit"] == 2);
  CHECK(falcongpu_job_wait(other, -1) == FALCONGPU_OK);
  CHECK(std::distance(std::filesystem::directory_iterator(folder / ""), {}) == 3);
}

}  // namespace
}  // namespace library_test
