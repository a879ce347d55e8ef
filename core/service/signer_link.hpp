// A client's connection to the signing service. It fetches signatures, but does not verify them.
#pragma once

#include "core/base/threads.hpp"
#include "core/files/descriptor.hpp"
#include "core/formats/json.hpp"
#include "core/formats/request.hpp"

namespace falcongpu {

// Any thread may use one. Every failure throws an Error that is no FileError, since it ends the whole job.
class SignerLink {
 public:
  // Requests within these limits, or a single larger one, are all read by the server before it must be read
  // from. So sending them cannot block for good.
  static constexpr std::size_t kMostLines = 1024;
  static constexpr std::size_t kMostBytes = 512 << 10;

  explicit SignerLink(std::string path);

  PublicKeys ask_for_keys();
  // Sends requests with the ids 0 to count - 1, and returns their answers.
  std::string exchange(std::string_view requests, std::size_t count);
  // Throws unless that is the answer with that id, and holds one.
  [[nodiscard]] Bytes signature_in(std::string_view answer, u64 id) const;

  [[nodiscard]] Error failure(Code code, std::string_view what) const {
    return {code, concat("the signer at ", path_, " ", what)};
  }

 private:
  void send(std::string_view bytes) const;
  std::string receive(std::size_t lines);
  void wait_for(short event, const Stopwatch& waited) const;
  [[nodiscard]] Json checked(std::string_view answer, u64 id) const;

  std::string path_;
  Descriptor socket_;
  std::mutex sending_;
  u64 turns_given_ = 0;
  std::mutex receiving_;
  std::condition_variable next_turn_;
  u64 turns_over_ = 0;
  std::string received_;  // beyond the last turn's answers
};

}  // namespace falcongpu
