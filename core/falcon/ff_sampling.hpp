// Fast Fourier sampling (algorithm 11), without run-time recursion.
//
// The bottom of the tree falls into blocks of kBlockSize values, sampled on chip, last to first. Between two
// blocks the walk turns: it merges up to their common ancestor, corrects t0 there, and splits down again.
// A turn is one fused pass, so each upper level is written and read as seldom as its data allows.
#pragma once

#include <type_traits>

#include "core/falcon/expand.hpp"

namespace falcongpu::falcon {

inline constexpr int kBlockSize = 16;

// The top row, then t0 and t1 of each level from the blocks' size up.
template <int LogN>
inline constexpr int kSamplingValues = 3 * Params<LogN>::kHalf;

// The FFT's layers that the sampler leaves to its caller. It takes the other two at the root, in registers.
template <int LogN>
inline constexpr int kOuterLayers = LogN - 3;

template <class Work, class Block, class Output>
struct SamplingMemory {
  Work work;      // kSamplingValues
  Block block;    // kBlockSize
  Output output;  // n/2, which may be the start of `work`
};

template <int LogN, class Key, class Work, class Block, class Output, class Leaf>
class FourierSampler {
 public:
  // leaf(centre, 1/sigma) samples two integers.
  FG_HD FourierSampler(Key key, SamplingMemory<Work, Block, Output> memory, Leaf& leaf)
      : key_(key), work_(memory.work), block_(memory.block), output_(memory.output), leaf_(leaf) {}

  // Takes c from the start of `work` and gives s2 in `output`, both after kOuterLayers of the FFT.
  FG_HD void run() {
    FG_ROLLED
    for (int finished = kBlocks; finished >= 0; --finished) {
      const bool inner = finished != 0 && finished != kBlocks;
      const Turn turn = {finished, inner ? kBlockSize * (finished & -finished) : kTop};
      prefetch_level<kBlockSize, kBlockSize>(turn, 0);
      if (turn.apex == kBlockSize) {
        turn_between_siblings(turn);
      } else {
        turn_further_up(turn);
      }
      if (finished != 0) sample_on_chip<kBlockSize>(block_, finished - 1);
    }
  }

 private:
  static constexpr int kTop = Params<LogN>::kHalf;
  static constexpr int kBlocks = 2 * kTop / kBlockSize;
  static constexpr int kQuad = 4;
  using Value = std::remove_cvref_t<decltype(std::declval<Work>()[0])>;
  using Pair = std::array<Value, 2>;
  using Quad = std::array<Value, kQuad>;

  struct Turn {
    int finished;  // the block just sampled; kBlocks before the first
    int apex;      // the size of the polynomials at the common ancestor
    [[nodiscard]] FG_HD bool rises() const { return finished != kBlocks; }
    [[nodiscard]] FG_HD bool falls() const { return finished != 0; }
  };

  // t0, then t1, of the open node whose polynomials have Size values. Once sampled, z1 replaces t1.
  template <int Size>
  [[nodiscard]] FG_HD Work node() const {
    return work_ + (kTop + 2 * (Size - kBlockSize));
  }

  // Asks for Count values, from u on, of all that the turn reads at this size.
  template <int Size, int Count>
  FG_HD void prefetch_level(Turn turn, int u) const {
    if constexpr (Size == kTop) {
      prefetch<Count>(work_ + u);
    } else {
      if (turn.rises()) prefetch<Count>(node<Size>() + (Size + u));
      if (Size == turn.apex) prefetch<Count>(node<Size>() + u);
    }
  }

  FG_HD void turn_between_siblings(Turn turn) {
    FG_ROLLED
    for (int u = 0; u < kBlockSize; u += kQuad) {
      Quad values = {block_[u], block_[u + 1], block_[u + 2], block_[u + 3]};
      turn_at_node<kBlockSize>(turn, u, values);
      FG_UNROLL
      for (int i = 0; i < kQuad; ++i) block_[u + i] = values[i];
    }
  }

  FG_HD void turn_further_up(Turn turn) {
    FG_ROLLED
    for (int u = 0; u < kBlockSize; u += 2) {
      if (u % kQuad == 0) prefetch_level<2 * kBlockSize, 2 * kQuad>(turn, 2 * u);
      const Pair targets =
          via_parent<kBlockSize>(turn, u, turn.rises() ? Pair{block_[u], block_[u + 1]} : Pair{});
      block_[u] = targets[0];
      block_[u + 1] = targets[1];
    }
  }

  // Takes values u and u + 1 of the polynomial just sampled at this size, and gives those of the next target.
  template <int Size>
  FG_HD Pair via_parent(Turn turn, int u, const Pair& sampled) {
    const Work t0 = node<Size>() + u;
    const Work t1 = t0 + Size;
    Quad parent{};
    if (turn.rises()) {
      parent = {sampled[0], t1[0], sampled[1], t1[1]};
      merge(parent[0], parent[1], twiddle(2 * Size + u));
      merge(parent[2], parent[3], twiddle(2 * Size + u + 1));
    }
    pass<2 * Size>(turn, 2 * u, parent);
    if (turn.falls()) {
      FG_UNROLL
      for (int i = 0; i < 2; ++i) {
        split(parent[2 * i], parent[2 * i + 1], twiddle(2 * Size + u + i));
        t0[i] = parent[2 * i];
        t1[i] = parent[2 * i + 1];
      }
    }
    return {parent[1], parent[3]};
  }

  // The same in place for values u to u + 3, at the apex or on the way there.
  template <int Size>
  FG_HD void pass(Turn turn, int u, Quad& values) {
    if constexpr (Size == kTop) {
      turn_at_root(turn, u, values);
    } else if (Size == turn.apex) {
      turn_at_node<Size>(turn, u, values);
    } else {
      prefetch_level<2 * Size, 2 * kQuad>(turn, 2 * u);
      FG_ROLLED
      for (int at = u; at < u + kQuad; at += 2) {
        const Pair targets = via_parent<Size>(turn, at, {values[0], values[1]});
        values = {values[2], values[3], targets[0], targets[1]};  // rotating keeps the indices constant
      }
    }
  }

  template <int Size>
  FG_HD void turn_at_node(Turn turn, int u, Quad& values) {
    const Work t0 = node<Size>() + u;
    const Work t1 = t0 + Size;
    constexpr int kLogSize = log2_of(Size);
    const auto l10 = key_.level(kLogSize) + ((turn.finished * kBlockSize - Size) / 2 + u);
    Quad corrected;
    FG_UNROLL
    for (int i = 0; i < kQuad; ++i) corrected[i] = t0[i] + (t1[i] - values[i]) * l10[i];
    FG_UNROLL
    for (int i = 0; i < kQuad; ++i) t1[i] = values[i];
    values = corrected;
  }

  // The root keeps only c, from which t0 = -c F / q and t1 = c f / q follow, and then only z1.
  FG_HD void turn_at_root(Turn turn, int u, Quad& values) {
    constexpr double kInverseQ = 1.0 / kQ;
    const Work top = work_ + u;
    const auto f = key_.f() + u;
    const auto big_f = key_.big_f() + u;
    Quad kept;
    FG_UNROLL
    for (int i = 0; i < kQuad; ++i) kept[i] = top[i];
    const Pass<LogN - 1, kOuterLayers<LogN>, 2> inner_layers = {u / kQuad};
    if (turn.falls()) FftLayers{}(inner_layers, kept);
    if (!turn.rises()) {
      FG_UNROLL
      for (int i = 0; i < kQuad; ++i) values[i] = kept[i] * f[i] * kInverseQ;
    } else if (turn.falls()) {
      FG_UNROLL
      for (int i = 0; i < kQuad; ++i) {
        const Value t0 = kept[i] * big_f[i] * -kInverseQ;
        const Value t1 = kept[i] * f[i] * kInverseQ;
        top[i] = values[i];
        values[i] = t0 + (t1 - values[i]) * key_.level(LogN - 1)[u + i];
      }
    } else {
      FG_UNROLL
      for (int i = 0; i < kQuad; ++i) kept[i] = values[i] * f[i] + kept[i] * big_f[i];
      InverseFftLayers{}(inner_layers, kept);
      FG_UNROLL
      for (int i = 0; i < kQuad; ++i) output_[u + i] = kept[i];
    }
  }

  // Replaces the target t, the index-th polynomial of its size from the left, by its sample.
  template <int Size, class Buffer>
  FG_HD void sample_on_chip(Buffer t, int index) {
    if constexpr (Size == 1) {
      const Complex pair = key_.leaves()[index / 2];
      t[0] = leaf_(t[0], index % 2 == 0 ? pair.re : pair.im);
    } else {
      constexpr int kChild = Size / 2;
      constexpr int kLogChild = log2_of(kChild);
      std::array<Value, kChild> child;
      FG_UNROLL
      for (int u = 0; u < kChild; ++u) {
        Value even = t[2 * u];
        child[u] = t[2 * u + 1];
        split(even, child[u], twiddle(Size + u));
        t[2 * u] = even;
        t[2 * u + 1] = child[u];
      }
      FG_ROLLED
      for (int side = 1; side >= 0; --side) {
        sample_on_chip<kChild>(child.data(), 2 * index + side);
        if (side == 0) break;
        FG_UNROLL
        for (int u = 0; u < kChild; ++u) {
          const Value z1 = child[u];
          child[u] = t[2 * u] + (t[2 * u + 1] - z1) * key_.level(kLogChild)[index * kChild + u];
          t[2 * u + 1] = z1;
        }
      }
      FG_UNROLL
      for (int u = 0; u < kChild; ++u) {
        Value odd = t[2 * u + 1];
        merge(child[u], odd, twiddle(Size + u));
        t[2 * u] = child[u];
        t[2 * u + 1] = odd;
      }
    }
  }

  Key key_;
  Work work_;
  Block block_;
  Output output_;
  Leaf& leaf_;
};

template <int LogN, class Key, class Work, class Block, class Output, class Leaf>
FG_HD void sample_lattice(Key key, SamplingMemory<Work, Block, Output> memory, Leaf& leaf) {
  FG_PHASE(fft);  // the walk is splits and merges
  FourierSampler<LogN, Key, Work, Block, Output, Leaf>(key, memory, leaf).run();
}

}  // namespace falcongpu::falcon
