// What only a GPU can show. The long runs need --backend=gpu --test-suite=long-gpu --no-skip.
#include "core/base/threads.hpp"
#include "core/batch/key_generator.hpp"
#include "tests/gpu/probes.hpp"
#include "tests/unit/leaf_widths.hpp"
#include "tests/unit/statistics.hpp"

namespace falcongpu::test {
namespace {

SignatureFit fit_on_gpu(u64 signatures) {
  const SecretKeys keys = generate_keys(backend(), Degree::falcon512, 1, 1);
  const unsigned threads = available_threads();
  GpuTally tally(*tally_key<9>(keys[0]));
  std::mutex mutex;
  Signer signer(backend(), keys, {threads});
  run_team(threads, [&](unsigned thread) {
    std::vector<Signed<9>> items;
    const auto hand_in = [&] {
      const std::lock_guard lock(mutex);
      tally.add(items);
      items.clear();
    };
    SignQueue queue(signer, [&](Ticket message, ByteView signature) {
      items.push_back(as_signed<9>(message, signature));
      if (items.size() == GpuTally::kLanes) hand_in();
    });
    for (u64 message = thread; message < signatures; message += threads)
      queue.add(0, object_bytes(message), message);
    queue.flush();
    hand_in();
  });
  return fit_of<9>(tally.sums(), signatures);
}

constexpr std::size_t kWarps = 2112;     // as many as an H100 runs at once
constexpr double kCustomaryLimit = 4.5;  // for Welch's t

// Warps draw their places by lot, and so do the keys, since where a key lies in memory affects its speed.
// Warps of one launch affect each other too, so a launch gives each key one sample: its lag behind the rest.
double largest_welch_t(Leak leak, int launches) {
  constexpr u32 kKeys = 4;
  constexpr u32 kApart = 8;  // keys so far apart are aligned alike
  std::vector<falcon::TreeKey<9>> trees;
  for (const SecretKey& key : test_keys(Degree::falcon512, kKeys)) trees.push_back(tally_key<9>(key)->tree);
  std::vector<falcon::TreeKey<9>> table(kKeys * kApart);
  std::array<u32, kKeys> key_at = {0, 1, 2, 3};
  std::array<Moments, kKeys> by_key;
  Moments all_warps;
  std::mt19937_64 random(std::random_device{}());
  for (int launch = 0; launch < launches; ++launch) {
    std::ranges::shuffle(key_at, random);
    for (u32 place = 0; place < kKeys; ++place) table[place * kApart] = trees[key_at[place]];
    std::vector<u32> places(kWarps);
    for (u32& place : places) place = static_cast<u32>(random() % kKeys) * kApart;
    const std::vector<u64> cycles = cycles_of_warps(table, places, {random(), random()}, leak);
    std::array<Moments, kKeys> now;
    Moments together;
    for (std::size_t warp = 0; warp < kWarps; ++warp) {
      for (Moments* moments : {&now.at(key_at.at(places[warp] / kApart)), &together, &all_warps})
        moments->add(static_cast<double>(cycles[warp]));
    }
    for (u32 key = 0; key < kKeys; ++key) by_key.at(key).add(now.at(key).mean() - together.mean());
  }
  double largest = 0;
  double gap = 0;
  for (const Moments& a : by_key) {
    for (const Moments& b : by_key) {
      largest = std::max(largest, welch_t(a, b));
      gap = std::max(gap, a.mean() - b.mean());
    }
  }
  MESSAGE(std::string(leak == Leak::none ? "as built" : "leaky control"), ": ", launches * kWarps,
          " warps of ", all_warps.mean(), " cycles; largest gap between keys ", gap, " cycles; largest t ",
          largest);
  return largest;
}

// In a real tree a leaf's width goes with its position, so here each leaf of each warp draws its width by
// lot. Position, memory, neighbours and launch are then independent of the width: they add noise, but cannot
// bias t.
double welch_t_of_leaves(Leak leak, int launches) {
  const auto key = tally_key<9>(test_keys(Degree::falcon512, 1)[0]);
  std::vector<double> inverse_widths(kWarps * falcon::Params<9>::kN);
  Moments narrow;
  Moments wide;
  std::mt19937_64 random(1);
  for (int launch = 0; launch < launches; ++launch) {
    for (double& inverse_width : inverse_widths) inverse_width = random() % 2 == 0 ? kNarrowLeaf : kWideLeaf;
    const std::vector<u64> cycles = cycles_of_leaves(key->tree, inverse_widths, {random(), random()}, leak);
    for (std::size_t leaf = 0; leaf < cycles.size(); ++leaf)
      (inverse_widths[leaf] == kNarrowLeaf ? narrow : wide).add(static_cast<double>(cycles[leaf]));
  }
  MESSAGE(std::string(leak == Leak::none ? "as built" : "without sigma_min/sigma"), ": ",
          launches * inverse_widths.size(), " leaves; narrow ", narrow.mean(), " cycles, wide ", wide.mean(),
          "; gap ", narrow.mean() - wide.mean(), " with a standard error of ",
          standard_error_of_gap(narrow, wide), "; t ", welch_t(narrow, wide));
  return welch_t(narrow, wide);
}

}  // namespace

TEST_SUITE("gpu") {
  TEST_CASE("the shortcut agrees with the exact test on 2^32 trials on the GPU") {
    CHECK(bernoulli_disagreements_on_gpu(1 << 20, 1 << 12) == 0);
  }

  TEST_CASE("a GPU with little free memory gets smaller batches") {
    constexpr std::size_t kLeft = std::size_t{400} << 20;
    const SecretKeys keys = test_keys(Degree::falcon1024, 1);
    const Plan plan = {4};
    const u32 usual = Signer(backend(), keys, plan).batch_size(0);
    const gpu::Stream stream(0);
    const gpu::Memory taken(gpu::Side::device, 2 * backend().memory_for_keys() - kLeft,
                            gpu::Contents::public_data, stream);
    Signer signer(backend(), keys, plan);
    CHECK(signer.pool(0).batch_size() < usual / 8);
    std::atomic<u32> made{0};
    run_team(plan.threads, [&](unsigned /*thread*/) {
      for (const Bytes& signature : sign_all(signer, 1, std::vector<Bytes>(2000)))
        made += signature.empty() ? 0 : 1;
    });
    CHECK(made == 8000);
  }
}

TEST_SUITE("long-gpu" * doctest::skip()) {
  TEST_CASE("100,000,000 signatures from the GPU fit a spherical Gaussian") {
    const SignatureFit fit = fit_on_gpu(100'000'000);
    MESSAGE(fit.text());
    CHECK(fit.is_good());
  }

  TEST_CASE("the time that a warp takes does not tell its key, though a leaky control's does") {
    CHECK(largest_welch_t(Leak::none, 400) < kCustomaryLimit);
    CHECK(largest_welch_t(Leak::deliberate, 100) > kCustomaryLimit);
  }

  TEST_CASE("narrow and wide leaves take as long, though not in a control without sigma_min/sigma") {
    CHECK(std::abs(welch_t_of_leaves(Leak::none, 100)) < kCustomaryLimit);
    CHECK(welch_t_of_leaves(Leak::deliberate, 4) > kCustomaryLimit);
  }
}

}  // namespace falcongpu::test
