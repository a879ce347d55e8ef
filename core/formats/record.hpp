// The requests and answers of records. See falcongpu(5), RECORDS.
#pragma once

#include <optional>

#include "core/formats/json.hpp"
#include "core/keys/key.hpp"

namespace falcongpu {

inline constexpr std::size_t kLongestRecord = 16 << 20;

struct Record {
  std::string_view id = "null";  // JSON text, borrowed from the line
  std::optional<Fingerprint> key;
  std::optional<Bytes> public_key;
  std::optional<Bytes> message;
  std::optional<Bytes> signature;

  bool operator==(const Record&) const = default;
};

// Throws an Error that gives the cause, having filled in the id if there is one.
void parse_record(std::string_view line, Record& record);
// The same without the fast path, which is tested against this.
void parse_record_generally(std::string_view line, Record& record);

// These throw an Error that gives the cause. The last gives nothing for a key that is not among those.
const Bytes& required_member(const std::optional<Bytes>& member, std::string_view name);
const Bytes& raw_message_in(const Record& record);
std::optional<Fingerprint> fingerprint_in(const Record& record);

template <class Key>
std::optional<KeyIndex> key_for(const Record& record, const KeyRing<Key>& keys) {
  const std::optional<Fingerprint> fingerprint = fingerprint_in(record);
  if (!fingerprint && keys.size() != 1)
    throw Error(Code::malformed, "the member key is missing, and there are several keys");
  return fingerprint ? keys.find(*fingerprint) : 0;
}

// Of a valid JSON object that has one. A parser would round 1e400 or a 30-digit id.
std::string_view id_as_written(std::string_view object);

// Members in the order in which they are asked for, spaced as we or Python write them, after an id that is a
// whole number or a plain string. What it gives counts only if are_all() holds in the end.
class UsualMembers {
 public:
  explicit UsualMembers(std::string_view line);

  [[nodiscard]] std::string_view id() const { return id_.value_or(""); }
  // Nothing unless that member comes next.
  std::optional<std::string_view> text(std::string_view name);
  std::optional<std::string_view> number(std::string_view name);
  [[nodiscard]] bool are_all() const { return id_ && scanner_.ends_with_only("}"); }

 private:
  bool skip_name(std::string_view name);
  std::optional<std::string_view> take_number();

  ExactScanner scanner_;
  bool is_spaced_;
  std::optional<std::string_view> id_;
};

}  // namespace falcongpu
