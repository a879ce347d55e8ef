#include "core/stores/seal_rules.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/formats/names.hpp"

namespace falcongpu {
namespace {

struct Breach {
  const BundleLine* line;  // null if it concerns no one line
  std::string rule;
  bool is_absent_shard = false;
};
using MaybeBreach = std::optional<Breach>;

MaybeBreach check_each_line(const KeyLines& lines) {
  const std::string& note = *lines.in_order.front()->note;
  for (const BundleLine* line : lines.in_order) {
    if (lines.ours && line->verdict != Verdict::valid) {
      return Breach{line, concat("the signature of ", line->kind == Kind::seal ? "seal " : "", line->name,
                                 " does not verify")};
    }
    if (*line->note != note)
      return Breach{line,
                    concat("the note is ", excerpt(*line->note), ", but earlier lines have ", excerpt(note))};
  }
  const auto twin = std::ranges::adjacent_find(lines.by_name, {}, &BundleLine::name);
  if (twin != lines.by_name.end())
    return Breach{*std::next(twin), concat("the name ", (*twin)->name, " is repeated")};
  return std::nullopt;
}

MaybeBreach check_shard(const BundleLine& seal, Shard shard, std::span<const BundleLine* const> members) {
  constexpr std::size_t kHashedTogether = 1 << 13;
  Hasher hasher(seal.digest.kind);
  Bytes statements;
  for (const BundleLine* line : members) {
    if (!shard.holds(line->name))
      return Breach{line, concat(line->name, " does not belong to shard ", seal.name)};
    append_statement(statements, line->key, line->claim());
    if (statements.size() < kHashedTogether) continue;
    hasher.update(statements);
    statements.clear();
  }
  hasher.update(statements);
  if (hasher.finish() == seal.digest) return std::nullopt;
  return Breach{&seal, concat("seal ", seal.name,
                              " does not match the lines before it: some were added, removed or reordered")};
}

MaybeBreach check_seals(std::span<const BundleLine* const> lines) {
  std::set<u64> sealed;
  u64 count = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const BundleLine& seal = *lines[at];
    if (seal.kind != Kind::seal) continue;
    const Shard shard = Shard::parse(seal.name).value_or(Shard{});
    if (count != 0 && shard.count != count)
      return Breach{&seal, concat("seal ", seal.name, " follows seals of ", counted(count, "shard"))};
    count = shard.count;
    if (!sealed.insert(shard.index).second) return Breach{&seal, concat("seal ", seal.name, " is repeated")};
    if (MaybeBreach breach = check_shard(seal, shard, lines.subspan(first, at - first))) return breach;
    first = at + 1;
  }
  if (count == 0) return Breach{nullptr, "it has no seal, so it was cut short or is not a bundle"};
  if (first != lines.size())
    return Breach{lines[first], concat("no seal follows the line for ", lines[first]->name)};
  for (u64 index = 1; index <= count; ++index) {
    if (!sealed.contains(index))
      return Breach{nullptr, concat("the seal of shard ", Shard{index, count}.name(), " is missing"), true};
  }
  return std::nullopt;
}

}  // namespace

void check_seal_rules(KeyLines& lines, const std::string& origin) {
  constexpr std::size_t kWorthAThread = 1 << 14;
  auto in_a_line = start_task([&lines] { return check_each_line(lines); },
                              lines.in_order.size() < kWorthAThread ? Start::when_awaited : Start::now);
  const MaybeBreach in_the_seals = check_seals(lines.in_order);
  MaybeBreach breach = in_a_line.get();
  if (!breach) breach = in_the_seals;
  if (!breach) return;
  lines.lack_only_shards = breach->is_absent_shard;
  lines.fault =
      concat(origin, breach->line != nullptr ? concat(":", breach->line->number) : "", ": ", breach->rule);
}

}  // namespace falcongpu
