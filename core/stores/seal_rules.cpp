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
  Code code = Code::bundle_forged;
};
using MaybeBreach = std::optional<Breach>;
using LineSpan = std::span<const BundleLine* const>;

std::string difference_between(const Terms& its, const Terms& earlier) {
  const auto differ = [](std::string_view what, const std::string& one, const std::string& other) {
    return concat("the ", what, " is ", one, ", but earlier lines have ", other);
  };
  const auto serial = [](const Validity& of) { return of.serial ? concat(*of.serial) : "none"; };
  const auto expiry = [](const Validity& of) {
    return std::string(of.expires ? of.expires->text() : "none");
  };
  if (its.note != earlier.note) return differ("note", excerpt(its.note), excerpt(earlier.note));
  if (its.validity.serial != earlier.validity.serial)
    return differ("serial", serial(its.validity), serial(earlier.validity));
  return differ("expiry", expiry(its.validity), expiry(earlier.validity));
}

MaybeBreach check_each_line(const KeyLines& lines, unsigned threads) {
  const Terms& terms = lines.terms();
  const auto is_forged = [&](const BundleLine& line) { return lines.ours && line.verdict != Verdict::valid; };
  const auto bad = places_where(lines.in_order.size(), threads, [&](std::size_t at) {
    return is_forged(*lines.in_order[at]) || *lines.in_order[at]->terms != terms;
  });
  if (!bad.empty()) {
    const BundleLine& line = *lines.in_order[bad.front()];
    if (is_forged(line)) {
      return Breach{&line, concat("the signature of ", line.kind == Kind::seal ? "seal " : "", line.name,
                                  " does not verify")};
    }
    return Breach{&line, difference_between(*line.terms, terms)};
  }
  const auto twins = places_where(lines.by_name.size(), threads, [&by_name = lines.by_name](std::size_t at) {
    return at != 0 && by_name[at]->name == by_name[at - 1]->name;
  });
  if (twins.empty()) return std::nullopt;
  const BundleLine& twin = *lines.by_name[twins.front()];
  return Breach{&twin, concat("the name ", twin.name, " is repeated")};
}

// Only one thread can hash the statements, so all of them write out a mebibyte each for it, in rounds.
Digest digest_for(const BundleLine& seal, LineSpan members, unsigned threads) {
  constexpr std::size_t kUsualStatementBytes = 128;
  const std::size_t stretch = (1 << 20) / (kUsualStatementBytes + seal.terms->note.size());
  Hasher hasher(seal.digest.kind);
  std::vector<Bytes> statements;
  while (!members.empty()) {
    const LineSpan round = members.first(std::min(members.size(), stretch * threads));
    statements.resize((round.size() + stretch - 1) / stretch);
    parallel_for(statements.size(), threads, [&](std::size_t part) {
      Bytes written = std::move(statements[part]);  // or threads fight over neighbouring sizes
      written.clear();
      for (std::size_t at = part * stretch; at < std::min((part + 1) * stretch, round.size()); ++at)
        append_statement(written, round[at]->key, round[at]->claim());
      statements[part] = std::move(written);
    });
    for (const Bytes& some : statements) hasher.update(some);
    members = members.subspan(round.size());
  }
  return hasher.finish();
}

MaybeBreach check_shard(const BundleLine& seal, Shard shard, LineSpan members, unsigned threads) {
  const auto strays =
      places_where(members.size(), threads, [&](std::size_t at) { return !shard.holds(members[at]->name); });
  if (!strays.empty()) {
    const BundleLine& stray = *members[strays.front()];
    return Breach{&stray, concat(stray.name, " does not belong to shard ", seal.name)};
  }
  if (digest_for(seal, members, threads) == seal.digest) return std::nullopt;
  return Breach{&seal, concat("seal ", seal.name,
                              " does not match the lines before it: some were added, removed or reordered")};
}

MaybeBreach check_seals(LineSpan lines, unsigned threads) {
  std::set<u64> sealed;
  u64 count = 0;
  std::size_t first = 0;
  const auto is_seal = [lines](std::size_t at) { return lines[at]->kind == Kind::seal; };
  for (const std::size_t at : places_where(lines.size(), threads, is_seal)) {
    const BundleLine& seal = *lines[at];
    const Shard shard = Shard::parse(seal.name).value_or(Shard{});
    if (count != 0 && shard.count != count)
      return Breach{&seal, concat("seal ", seal.name, " follows seals of ", counted(count, "shard"))};
    count = shard.count;
    if (!sealed.insert(shard.index).second) return Breach{&seal, concat("seal ", seal.name, " is repeated")};
    if (MaybeBreach breach = check_shard(seal, shard, lines.subspan(first, at - first), threads))
      return breach;
    first = at + 1;
  }
  if (count == 0)
    return Breach{nullptr, "it has no seal, so it was cut short or is not a bundle", Code::maybe_no_bundle};
  if (first != lines.size())
    return Breach{lines[first], concat("no seal follows the line for ", lines[first]->name)};
  for (u64 index = 1; index <= count; ++index) {
    if (!sealed.contains(index))
      return Breach{nullptr, concat("the seal of shard ", Shard{index, count}.name(), " is missing"),
                    Code::shards_not_joined};
  }
  return std::nullopt;
}

}  // namespace

void check_seal_rules(KeyLines& lines, const std::string& origin, unsigned threads) {
  MaybeBreach breach = check_each_line(lines, threads);
  if (!breach) breach = check_seals(lines.in_order, threads);
  if (!breach) return;
  lines.fault_code = breach->code;
  lines.fault =
      concat(origin, breach->line != nullptr ? concat(":", breach->line->number) : "", ": ", breach->rule);
}

}  // namespace falcongpu
