// A bundle read on several threads: what each key's lines say, and whether they count.
#pragma once

#include <deque>
#include <memory_resource>

#include "core/base/context.hpp"
#include "core/batch/session.hpp"
#include "core/files/input.hpp"
#include "core/formats/damage.hpp"
#include "core/trust/decide.hpp"

namespace falcongpu {

inline constexpr u64 kUsualLineBytes = 1100;

// A line without its signature, which is checked as it passes and is most of its size.
struct BundleLine {
  std::string_view name;
  const Terms* terms;
  const Algorithm* algorithm;
  u64 number;
  u64 offset;
  u32 length;
  Fingerprint key;
  Digest digest;
  Kind kind;
  Format format;
  Verdict verdict;  // unchecked for a key that is not ours

  [[nodiscard]] Claim claim() const { return {kind, name, digest, terms->note, terms->validity, format}; }
  [[nodiscard]] Attestation attestation() const { return {key, verdict, claim()}; }
};

using BundleLines = std::vector<const BundleLine*>;

struct KeyLines {
  Fingerprint key;
  std::optional<KeyIndex> ours;
  BundleLines in_order;  // seals too
  BundleLines by_name;   // without seals
  std::string fault;     // why they do not count, with the place; empty if they do
  Code fault_code = Code::none;
  HashKind usual_hash = HashKind::sha256;  // that of the first file
  bool has_format_2 = false;

  // A tree that matches has each file at its line's place, so that is tried first.
  [[nodiscard]] const BundleLine* find(std::string_view name, std::size_t likely_place = 0) const;
  // The same for all of them, if they count.
  [[nodiscard]] const Terms& terms() const { return *in_order.front()->terms; }
};

// Checks the signatures of the lines by its keys.
struct LineChecker {
  Session& session;
  Verifier& verifier;
};

// What to do at a line that does not parse.
enum class AtFault : u8 { stop, go_on };

class BundleIndex {
 public:
  // Without a checker, no key is ours. Calls once_read() when the lines are read, since what is left
  // cannot keep all the threads busy.
  BundleIndex(
      const NamedInput& input, const Context& context, const LineChecker* checker = nullptr,
      AtFault at_fault = AtFault::stop, const std::function<void()>& once_read = [] {});

  // About how many lines a bundle holds, from its size.
  static u64 estimate_lines(const NamedInput& input);

  [[nodiscard]] const std::vector<KeyLines>& keys() const { return keys_; }
  // The line at which reading stopped, or else the first that does not parse, with its place; empty if all
  // do.
  [[nodiscard]] const std::string& fault() const { return fault_; }
  [[nodiscard]] bool starts_with_a_line() const { return !chunks_.empty() && !chunks_.front().lines.empty(); }
  // Even AtFault::go_on stops at a later format, or at damage that may hide whole lines.
  [[nodiscard]] bool stopped() const { return !chunks_.empty() && chunks_.back().stopped; }
  // To be replaced, as Damage::needs_force says.
  [[nodiscard]] bool needs_force() const;

 private:
  class Reader;
  class Parser;

  void join_chunks(const std::string& origin, unsigned threads);
  void group_by_key(const LineChecker* checker, const std::string& origin, unsigned threads);

  struct Chunk {
    std::pmr::monotonic_buffer_resource memory{1 << 14};  // of the lines and their names, freed at once
    std::pmr::deque<BundleLine> lines{&memory};
    std::deque<Terms> terms;
    u64 lines_passed = 0;
    u64 fault_line = 0;
    std::string fault;
    Damage damage;
    bool stopped = false;
    bool is_uniform = false;  // one key, one format and no seal
  };

  std::deque<Chunk> chunks_;
  std::vector<KeyLines> keys_;
  std::string fault_;
};

}  // namespace falcongpu
