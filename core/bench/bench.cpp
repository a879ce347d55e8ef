#include "core/bench/bench.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/threads.hpp"
#include "core/pipeline/key_generator.hpp"
#include "core/pipeline/verifier.hpp"

namespace falcongpu {
namespace {

constexpr std::size_t kMessageBytes = 64;
constexpr u64 kForgedEvery = 61;
constexpr std::size_t kAhead = 4;

void fetch(ByteView bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += 64) __builtin_prefetch(&bytes[at]);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

// One thread's messages and signatures, in ordinary memory. It goes round them again and again.
class Samples {
 public:
  Samples(std::size_t count, Degree degree)
      : stride_(sizes_of(degree).padded_signature),
        messages_(count * kMessageBytes),
        signatures_(count * stride_),
        sizes_(count) {
    fill_random(messages_);
  }

  [[nodiscard]] std::size_t size() const { return sizes_.size(); }
  [[nodiscard]] std::span<u8> message(std::size_t i) {
    return {&messages_[i * kMessageBytes], kMessageBytes};
  }
  [[nodiscard]] ByteView signature(std::size_t i) const { return {&signatures_[i * stride_], sizes_[i]}; }

  // As any caller with records in memory would: the processor does not look across pages by itself.
  void fetch_ahead_of(std::size_t i) const { fetch(signature(std::min(i + kAhead, size() - 1))); }

  void keep(std::size_t i, ByteView signature) {
    std::ranges::copy(signature, &signatures_[i * stride_]);
    sizes_[i] = static_cast<u16>(signature.size());
  }

 private:
  std::size_t stride_;
  Bytes messages_;
  Bytes signatures_;
  std::vector<u16> sizes_;
};

// Follows one item at a time through a queue.
class LatencyProbe {
 public:
  void handed_in(Ticket ticket) {
    if (followed_) return;
    followed_ = ticket;
    since_ = {};
  }
  void came_back(Ticket ticket) {
    if (followed_ != ticket) return;
    milliseconds.push_back(1000 * since_.seconds());
    followed_.reset();
  }

  std::vector<double> milliseconds;

 private:
  std::optional<Ticket> followed_;
  Stopwatch since_;
};

class Bench {
 public:
  Bench(Backend& backend, const BenchCase& bench_case)
      : backend_(backend), case_(bench_case), plan_{bench_case.threads, bench_case.batch} {}

  BenchResult run() {
    if (case_.operation == Operation::keygen) {
      time_keygen();
    } else {
      keys_ = generate_keys(backend_, case_.degree, case_.keys, case_.threads);
      public_keys_ = public_halves(keys_);
      case_.operation == Operation::sign ? time_signing() : time_verifying();
    }
    return summarise(case_, backend_, rates_, latencies_);
  }

 private:
  // round(seconds) returns the items it finished. The first round only warms up.
  void time_rounds(const std::function<u64(double)>& round) {
    for (int index = 0; index <= kBenchRounds; ++index) {
      const Stopwatch stopwatch;
      const u64 items = round(case_.seconds / kBenchRounds);
      if (index == 0) {
        latencies_.clear();
      } else {
        rates_.push_back(static_cast<double>(items) / stopwatch.seconds());
      }
    }
  }

  // On each thread, make_queue(thread, probe) gives a queue, which add(queue, thread, sample) feeds.
  template <class MakeQueue, class Add>
  void time_queues(MakeQueue make_queue, Add add) {
    time_rounds([&](double seconds) {
      std::atomic<u64> total{0};
      const Stopwatch stopwatch;
      run_team(case_.threads, [&](unsigned thread) {
        LatencyProbe probe;
        auto queue = make_queue(thread, probe);
        u64 added = 0;
        std::size_t sample = 0;
        do {
          checkpoint();
          for (u32 i = 0; i < case_.batch; ++i) {
            probe.handed_in(sample);
            add(queue, thread, sample);
            sample = sample + 1 == samples_[thread].size() ? 0 : sample + 1;
          }
          added += case_.batch;
        } while (stopwatch.seconds() < seconds);
        queue.flush();
        total += added;
        const std::lock_guard lock(mutex_);
        latencies_.insert(latencies_.end(), probe.milliseconds.begin(), probe.milliseconds.end());
      });
      return total.load();
    });
  }

  [[nodiscard]] KeyIndex key_for(unsigned thread, std::size_t sample) const {
    return keys_.size() == 1 ? 0
                             : static_cast<KeyIndex>((thread * samples_[0].size() + sample) % keys_.size());
  }

  // More than can be under way at once, so that no sample is reused before it is back.
  void make_samples() {
    for (unsigned thread = 0; thread < case_.threads; ++thread)
      samples_.emplace_back(std::size_t{4} * case_.batch, case_.degree);
  }

  void time_keygen() {
    KeyGenerator generator(backend_, case_.degree, plan_);
    case_.batch = generator.batch_size();
    case_.key_mode.reset();
    const u64 wave = u64{case_.batch} * case_.threads;
    u64 count = wave;
    time_rounds([&](double seconds) {
      const Stopwatch stopwatch;
      const u64 made = count;
      generator.generate(made, [](std::vector<SecretKey>&&) {});
      const double wave_seconds = stopwatch.seconds() * static_cast<double>(wave) / static_cast<double>(made);
      latencies_.push_back(1000 * wave_seconds);
      count = wave * std::max<u64>(1, static_cast<u64>(seconds / wave_seconds));
      return made;
    });
  }

  void time_signing() {
    Signer signer(backend_, keys_, plan_, case_.key_mode);
    case_.batch = signer.batch_size(case_.degree);
    case_.key_mode = signer.mode();
    make_samples();
    time_queues(
        [&](unsigned thread, LatencyProbe& probe) {
          return SignQueue(signer, [&samples = samples_[thread], &probe](Ticket sample, ByteView signature) {
            samples.keep(sample, signature);
            probe.came_back(sample);
          });
        },
        [&](SignQueue& queue, unsigned thread, std::size_t sample) {
          const std::span<u8> message = samples_[thread].message(sample);
          falcon::store_as(message.data(), falcon::load_as<u64>(message.data()) + 1);  // never the same twice
          queue.add(key_for(thread, sample), message, sample);
        });
    check_signatures();
  }

  // A few from each thread's first batch, on the CPU.
  void check_signatures() {
    const std::unique_ptr<Backend> cpu = make_cpu_backend();
    Verifier verifier(*cpu, public_keys_, {});
    VerifyQueue queue(verifier, [](Ticket, Verdict verdict) {
      if (verdict != Verdict::valid) throw Error("the benchmark made a signature that does not verify");
    });
    for (unsigned thread = 0; thread < case_.threads; ++thread) {
      for (std::size_t i = 0; i < case_.batch; i += 1 + case_.batch / 64) {
        queue.add(key_for(thread, i), samples_[thread].message(i), samples_[thread].signature(i), 0);
      }
    }
    queue.flush();
  }

  void sign_samples_and_forge_some() {
    Signer signer(backend_, keys_, {case_.threads, 0, 0, case_.threads * samples_[0].size()});
    run_team(case_.threads, [&](unsigned thread) {
      Samples& samples = samples_[thread];
      SignQueue queue(signer,
                      [&samples](Ticket sample, ByteView signature) { samples.keep(sample, signature); });
      for (std::size_t i = 0; i < samples.size(); ++i) queue.add(key_for(thread, i), samples.message(i), i);
      queue.flush();
      for (std::size_t i = 0; i < samples.size(); i += kForgedEvery) samples.message(i)[0] ^= 1;
    });
  }

  void time_verifying() {
    const bool keys_travel = case_.key_mode == KeyMode::raw;
    if (!keys_travel) case_.key_mode.reset();
    const PublicKeys none;
    Verifier verifier(backend_, keys_travel ? none : public_keys_, plan_);
    case_.batch = verifier.batch_size(case_.degree);
    make_samples();
    sign_samples_and_forge_some();
    time_queues(
        [&](unsigned /*thread*/, LatencyProbe& probe) {
          return VerifyQueue(verifier, [&probe](Ticket sample, Verdict verdict) {
            if ((verdict == Verdict::valid) == (sample % kForgedEvery == 0))
              throw Error("the benchmark got a wrong verdict");
            probe.came_back(sample);
          });
        },
        [&](VerifyQueue& queue, unsigned thread, std::size_t sample) {
          Samples& samples = samples_[thread];
          const KeyIndex key = key_for(thread, sample);
          samples.fetch_ahead_of(sample);
          if (keys_travel) {
            fetch(public_keys_[key_for(thread, sample + kAhead)].raw());
            queue.add_with_key(public_keys_[key].raw(), samples.message(sample), samples.signature(sample),
                               sample);
          } else {
            queue.add(key, samples.message(sample), samples.signature(sample), sample);
          }
        });
  }

  Backend& backend_;
  BenchCase case_;
  Plan plan_;
  SecretKeys keys_;
  PublicKeys public_keys_;
  std::vector<Samples> samples_;
  std::vector<double> rates_;
  std::mutex mutex_;
  std::vector<double> latencies_;
};

}  // namespace

std::string_view name_of(Operation operation) {
  if (operation == Operation::keygen) return "keygen";
  if (operation == Operation::records) return "records";
  return operation == Operation::sign ? "sign" : "verify";
}

BenchResult summarise(const BenchCase& settled, const Backend& backend, const std::vector<double>& rates,
                      const std::vector<double>& latencies_ms) {
  const double typical = median(rates);
  const auto [slowest, fastest] = std::ranges::minmax(rates);
  return {settled, std::string(backend.name()), typical, (fastest - slowest) / typical, median(latencies_ms)};
}

BenchResult run_bench(Backend& backend, const BenchCase& bench_case) {
  return Bench(backend, bench_case).run();
}

}  // namespace falcongpu
