// Puts a run's lines into a file's sidecar, beside other keys' lines that still describe the file.
#pragma once

#include "core/files/small_files.hpp"
#include "core/jobs/content.hpp"
#include "core/jobs/sign.hpp"

namespace falcongpu {

// Any thread may use one.
class SidecarWriter {
 public:
  SidecarWriter(const SignRequest& request, const SecretKeys& keys, SmallFileWriter& files, Job& job)
      : request_(request), keys_(keys), files_(files), job_(job) {}

  // As read_sidecar. With --force, one that we may not read counts as damaged.
  std::optional<Sidecar> read_old(const std::string& path, Sighting seen = Sighting::none,
                                  Opener* opener = nullptr) const;
  // Why the run must leave that sidecar alone, if it must.
  [[nodiscard]] std::optional<Finding> objection_to(const Sidecar& old, const FileItem& file) const;
  // Those that tell whether other keys' lines still hold.
  [[nodiscard]] HashSet hashes_of_others(const Sidecar& old) const;

  // `lines` has one for each key. `old` is the sidecar as it was when the file was read. Throws a FileError.
  void write(const FileItem& file, const Content& content, std::span<const std::string> lines,
             const std::optional<Sidecar>& old) const;

 private:
  struct Merged {
    std::string text;
    bool is_as_before = false;
    std::vector<Explanation> warnings;
  };

  [[nodiscard]] Merged merge(const FileItem& file, const Content& content, std::span<const std::string> lines,
                             const Sidecar& old) const;
  [[nodiscard]] bool replace(const FileItem& file, Content content, std::span<const std::string> lines) const;

  const SignRequest& request_;
  const SecretKeys& keys_;
  SmallFileWriter& files_;
  Job& job_;
};

}  // namespace falcongpu
