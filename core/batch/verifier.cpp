#include "core/batch/verifier.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace falcongpu {

Verifier::Verifier(Backend& backend, const PublicKeys& keys, const Plan& plan) : keys_(keys), table_(keys) {
  constexpr u32 kUsualStatementWords = 32;
  for (const Degree degree : kDegrees) {
    if (keys.size() != 0 && table_.by_degree[degree].empty()) continue;
    const Sizes sizes = sizes_of(degree);
    const u32 words =
        kUsualStatementWords + (sizes.padded_signature + (keys.size() == 0 ? sizes.public_key : 0)) / 8;
    pools_[degree] =
        std::make_unique<SlotPool>(backend.verifier(degree, table_.by_degree[degree]), backend, plan, words);
  }
}

VerifyQueue::VerifyQueue(Verifier& verifier, Callback callback)
    : verifier_(verifier), callback_(std::move(callback)) {
  for (const Degree degree : kDegrees) {
    if (verifier.pools_[degree])
      batchers_[degree].emplace(*verifier.pools_[degree], static_cast<Handler&>(*this));
  }
}

void VerifyQueue::add(KeyIndex key, ByteView message, ByteView signature, Ticket ticket) {
  if (const std::optional<Ed25519Key>& other = verifier_.keys_[key].ed25519())
    return callback_(ticket, other->verify(message, signature));
  Item item{};
  item.key = verifier_.table_.place[key];
  put(verifier_.keys_[key].degree(), {item, ticket}, {}, message, signature);
}

void VerifyQueue::add(KeyIndex key, const MessageHasher& message, ByteView signature, Ticket ticket) {
  Item item{};
  item.key = verifier_.table_.place[key];
  item.input = Input::hashed;
  put(verifier_.keys_[key].degree(), {item, ticket}, {}, object_bytes(message.state(0)), signature);
}

void VerifyQueue::add_with_key(ByteView public_key, ByteView message, ByteView signature, Ticket ticket) {
  const auto degree = public_key.empty() ? std::nullopt : degree_in_header(public_key.front(), kPublicKind);
  if (!degree || public_key.size() != sizes_of(*degree).public_key)
    return callback_(ticket, Verdict::malformed);
  Item item{};
  item.key = kKeyInPayload;
  put(*degree, {item, ticket}, public_key, message, signature);
}

void VerifyQueue::add_rows(KeyIndex key, LentRows rows, u32 count, Ticket first,
                           const std::function<RowSizes(Ticket)>& sizes_of_item) {
  constexpr u16 kTooShortToDecode = falcon::kBodyOffset + 1;  // an item must keep its row
  const Degree degree = verifier_.keys_[key].degree();
  const u32 longest = std::min(sizes_of(degree).longest_signature, rows.signatures.stride);
  const auto request_for = [&](u32 row) {
    const auto [signature, message] = sizes_of_item(first + row);
    const bool fits =
        signature > falcon::kBodyOffset && signature <= longest && message <= rows.messages.stride;
    return Request{{.message_bytes = fits ? static_cast<u32>(message) : 0,
                    .key = verifier_.table_.place[key],
                    .signature_bytes = fits ? static_cast<u16>(signature) : kTooShortToDecode},
                   first + row};
  };
  while (count != 0) {
    const u32 taken = batchers_[degree]->add_rows(rows, count, std::cref(request_for));
    rows.signatures.first = rows.signatures[taken];
    rows.messages.first = rows.messages[taken];
    first += taken;
    count -= taken;
  }
}

void VerifyQueue::flush() {
  for (auto& batcher : batchers_.values) {
    if (batcher) batcher->flush();
  }
}

void VerifyQueue::put(Degree degree, Request request, ByteView public_key, ByteView message,
                      ByteView signature) {
  if (signature.size() <= falcon::kBodyOffset || signature.size() > sizes_of(degree).longest_signature) {
    return callback_(request.ticket, Verdict::malformed);
  }
  add_verification(*batchers_[degree], request, public_key, message, signature);
}

void VerifyQueue::receive(const PendingBatch& batch) {
  for (u32 i = 0; i < batch.params.count; ++i) {
    const Verdict verdict = batch.memory.results[i].verdict;
    if (verdict == Verdict::unchecked)
      throw Error(Code::backend_faulty, "the back end left a signature unchecked");
    callback_(batch.requests[i].ticket, verdict);
  }
}

}  // namespace falcongpu
