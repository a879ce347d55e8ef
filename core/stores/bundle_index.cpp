#include "core/stores/bundle_index.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/stores/seal_rules.hpp"

namespace falcongpu {

// Hands out the bundle in stretches of whole lines.
class BundleIndex::Reader {
 public:
  Reader(const NamedInput& input, std::deque<Chunk>& chunks) : input_(input), chunks_(chunks) {}

  // Fills `text`, gives its offset, and returns the chunk for its lines; null at the end.
  Chunk* next(std::string& text, u64& offset) {
    std::unique_lock lock(mutex_);
    if (ended_) return nullptr;
    offset = offset_;
    Chunk* const chunk = &chunks_.emplace_back();
    const std::optional<u64> position = input_.position();
    const std::optional<std::size_t> size = position ? measure_stretch_at(*position) : std::nullopt;
    if (!size) {
      read_in_turn(text);
      offset_ += text.size();
      return chunk;
    }
    input_.skip(*size);
    const std::string start = std::exchange(carried_, {});
    offset_ += start.size() + *size;
    lock.unlock();  // one thread's copying would not keep the others busy
    text.resize(start.size() + *size);
    start.copy(text.data(), start.size());
    if (read_from(input_.descriptor(), *position, std::span(text).last(*size), input_.name()) != *size)
      throw changed_while_read(input_.name());
    return chunk;
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }

 private:
  static constexpr std::size_t kChunkBytes = std::size_t{256} << 10;
  static constexpr std::string_view kBetweenObjects = "\n{";  // where one spread over lines stays whole

  // Nothing near the end, or where lines are unusually long.
  [[nodiscard]] std::optional<std::size_t> measure_stretch_at(u64 position) const {
    std::array<char, 4096> sample;
    const std::size_t filled = read_from(input_.descriptor(), position + kChunkBytes, sample, input_.name());
    const std::size_t cut = std::string_view(sample.data(), filled).find(kBetweenObjects);
    return cut == std::string_view::npos ? std::nullopt : std::optional(kChunkBytes + cut + 1);
  }

  void read_in_turn(std::string& text) {
    text = carried_;
    carried_.clear();
    std::size_t cut = std::string::npos;
    while (!ended_ && cut == std::string::npos) {
      ended_ = input_.read_up_to(text.size() + kChunkBytes, text);
      cut = text.rfind(kBetweenObjects);
      if (cut == std::string::npos) cut = text.rfind(line_ending_in(text));
      ended_ |= cut == std::string::npos && text.size() > kLongestLine;  // the parser will refuse it
    }
    if (!ended_) {
      carried_ = text.substr(cut + 1);
      text.resize(cut + 1);
      if (carried_.size() > 2 * kLongestLine) text += std::exchange(carried_, {});
    }
  }

  const NamedInput& input_;
  std::deque<Chunk>& chunks_;
  std::mutex mutex_;
  std::string carried_;
  u64 offset_ = 0;
  bool ended_ = false;
};

const BundleLine* KeyLines::find(std::string_view name, std::size_t likely_place) const {
  if (likely_place < by_name.size() && by_name[likely_place]->name == name) return by_name[likely_place];
  const auto found = std::ranges::lower_bound(by_name, name, {}, &BundleLine::name);
  return found != by_name.end() && (*found)->name == name ? *found : nullptr;
}

u64 BundleIndex::estimate_lines(const NamedInput& input) {
  constexpr u64 kGuessForPipe = 4096;
  return input.known_size() == 0 ? kGuessForPipe : input.known_size() / kUsualLineBytes + 1;
}

// One thread's share of the reading.
class BundleIndex::Parser {
 public:
  Parser(const LineChecker* checker, AtFault at_fault) : at_fault_(at_fault) {
    if (checker == nullptr) return;
    keys_ = &checker->verifier.keys();
    channel_.emplace(checker->session, nullptr, nullptr, &checker->verifier,
                     [this](Ticket ticket, Verdict verdict) { asked_[ticket]->verdict = verdict; });
  }

  void parse(std::string_view text, u64 offset, Chunk& chunk) {
    LineCutter cutter(text);
    while (const std::optional<std::string_view> piece = cutter.next()) {
      std::optional<Line> line;
      try {
        line = parse_line(*piece);
      } catch (const Error& error) {
        note_fault(error, *piece, cutter.number(), chunk);
        if (chunk.stopped) break;
        continue;
      }
      if (chunk.terms.empty() || chunk.terms.back() != line->terms) chunk.terms.push_back(line->terms);
      char* const name = static_cast<char*>(chunk.memory.allocate(line->name.size(), 1));
      chunk.lines.push_back({{name, line->name.copy(name, line->name.size())},
                             &chunk.terms.back(),
                             line->algorithm,
                             cutter.number(),
                             offset + static_cast<u64>(piece->data() - text.data()),
                             static_cast<u32>(piece->size()),
                             line->key,
                             line->digest,
                             line->kind,
                             line->format,
                             Verdict::unchecked});
      if (channel_) check(chunk.lines.back(), line->signature);
    }
    chunk.lines_passed = cutter.lines_passed();
  }

  void flush() {
    if (channel_) channel_->flush();
  }

 private:
  void note_fault(const Error& error, std::string_view piece, u64 number, Chunk& chunk) const {
    chunk.damage.add(piece, error);
    chunk.stopped = at_fault_ == AtFault::stop || chunk.damage.may_hide_lines();
    if (chunk.damage.lines() > 1 && !chunk.stopped) return;
    chunk.fault = error.what();
    chunk.fault_line = number;
  }

  void check(BundleLine& line, ByteView signature) {
    const std::optional<KeyIndex> key = keys_->find(line.key);
    if (key && &(*keys_)[*key].algorithm() != line.algorithm) {
      line.verdict = Verdict::malformed;
    } else if (key) {
      asked_.push_back(&line);
      channel_->verifying().add(*key, statement_of(line.key, line.claim()), signature, asked_.size() - 1);
    }
  }

  AtFault at_fault_;
  const PublicKeys* keys_ = nullptr;
  std::vector<BundleLine*> asked_;
  std::optional<Channel> channel_;
};

BundleIndex::BundleIndex(const NamedInput& input, const Context& context, const LineChecker* checker,
                         AtFault at_fault, const std::function<void()>& once_read) {
  context.progress.begin("reading the bundle", input.known_size() == 0 ? 0 : estimate_lines(input));
  Reader reader(input, chunks_);
  run_team(static_cast<unsigned>(std::min<u64>(context.threads, estimate_lines(input) / 256 + 1)),
           [&](unsigned /*thread*/) {
             Parser parser(checker, at_fault);
             std::string text;
             u64 offset = 0;
             while (Chunk* const chunk = reader.next(text, offset)) {
               checkpoint();
               parser.parse(text, offset, *chunk);
               if (chunk->stopped) reader.stop();
               context.progress.advance(chunk->lines.size());
             }
             parser.flush();
           });
  once_read();
  join_chunks(input.name(), context.threads);
  group_by_key(checker, input.name(), context.threads);
}

bool BundleIndex::needs_force() const {
  Damage damage;
  u64 good_lines = 0;
  for (const Chunk& chunk : chunks_) {
    damage.add(chunk.damage);
    good_lines += chunk.lines.size();
  }
  return damage.needs_force(good_lines);
}

// Numbers the lines from the bundle's start, and drops the chunks after one that stopped.
void BundleIndex::join_chunks(const std::string& origin, unsigned threads) {
  std::vector<u64> lines_before;
  u64 lines_passed = 0;
  for (const Chunk& chunk : chunks_) {
    lines_before.push_back(lines_passed);
    if (chunk.stopped || (chunk.damage.lines() != 0 && fault_.empty()))
      fault_ = concat(origin, ":", lines_passed + chunk.fault_line, ": ", chunk.fault);
    if (chunk.stopped) break;
    lines_passed += chunk.lines_passed;
  }
  while (chunks_.size() > lines_before.size()) chunks_.pop_back();
  parallel_for(chunks_.size(), threads, [&](std::size_t at) {
    Chunk& chunk = chunks_[at];
    for (BundleLine& line : chunk.lines) line.number += lines_before[at];
    chunk.is_uniform = std::ranges::all_of(chunk.lines, [&chunk](const BundleLine& line) {
      const BundleLine& first = chunk.lines.front();
      return line.key == first.key && line.format == first.format && line.kind != Kind::seal;
    });
  });
}

void BundleIndex::group_by_key(const LineChecker* checker, const std::string& origin, unsigned threads) {
  std::map<Fingerprint, std::size_t> places;
  std::size_t place = 0;
  for (const Chunk& chunk : chunks_) {
    for (const BundleLine& line : chunk.lines) {
      // Where the first line speaks for the rest, they need not be fetched from other cores' caches.
      const BundleLine& sample = chunk.is_uniform ? chunk.lines.front() : line;
      if (keys_.empty() || keys_[place].key != sample.key) {
        place = places.try_emplace(sample.key, keys_.size()).first->second;
        if (place == keys_.size())
          keys_.push_back(
              {sample.key, checker != nullptr ? checker->verifier.keys().find(sample.key) : std::nullopt});
      }
      keys_[place].in_order.push_back(&line);
      keys_[place].has_format_2 |= sample.format == Format::second;
      if (sample.kind != Kind::seal) keys_[place].by_name.push_back(&line);
    }
  }
  for (KeyLines& lines : keys_) {
    const auto out_of_order = [&by_name = lines.by_name](std::size_t at) {
      return at != 0 && by_name[at]->name < by_name[at - 1]->name;
    };
    if (!places_where(lines.by_name.size(), threads, out_of_order).empty())
      std::ranges::stable_sort(lines.by_name, {}, &BundleLine::name);
    const auto file = std::ranges::find(lines.in_order, Kind::file, &BundleLine::kind);
    lines.usual_hash = (file != lines.in_order.end() ? *file : lines.in_order.front())->digest.kind;
    check_seal_rules(lines, origin, threads);
  }
}

}  // namespace falcongpu
