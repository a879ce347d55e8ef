// Writes a bundle in the order of names while threads finish its files in any order.
#pragma once

#include "core/jobs/job.hpp"

namespace falcongpu {

class BundleWriter {
 public:
  // One file's lines, and one statement for each of the run's keys.
  struct Block {
    std::string text;
    std::vector<Bytes> statements;
  };

  // `seal_hashes` has one entry for each key.
  BundleWriter(const std::string& path, const std::vector<HashKind>& seal_hashes, std::size_t files);

  // Memory stays bounded because file `index` may start only when this holds.
  [[nodiscard]] bool has_room_for(std::size_t index) const { return index < written_ + waiting_.size(); }
  // The caller must have handed in all of its earlier files.
  void wait_for_room(std::size_t index) const;

  // Once for every file, from any thread.
  void put(std::size_t index, Block block);

  // After the last put: the digest for each key's seal, then the rest of the text.
  std::vector<Digest> seal_digests();
  void append(std::string_view text);
  void commit();

 private:
  struct Place {
    std::atomic<bool> ready{false};
    Block block;
  };

  void write_ready_blocks();

  OutputFile file_;
  std::vector<Hasher> seals_;
  std::vector<Place> waiting_;
  std::atomic<std::size_t> written_{0};
  std::atomic<bool> writing_{false};
  std::string buffer_;
};

}  // namespace falcongpu
