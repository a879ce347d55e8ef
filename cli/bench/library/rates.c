/* Times whole calls of the C interface on Falcon-512: rates BACKEND THREADS COUNT. See
 * falcongpu-performance(7). */
#include <falcongpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { MESSAGE_WORDS = 8, SIGNATURE_SIZE = 666, ROUNDS = 5, FORGED_EVERY = 61 };

static struct {
  falcongpu_engine_t engine;
  falcongpu_secret_key_t secret;
  falcongpu_public_key_t open;
  size_t count;
  uint64_t* words;
  unsigned char* rows;
  size_t* sizes;
  bool* valid;
  falcongpu_list_t messages;
  falcongpu_list_t signatures;
} run;

static void require(bool holds) {
  if (holds) return;
  fprintf(stderr, "rates: a call failed or gave a wrong result: %s\n", falcongpu_last_error());
  exit(2);
}

/* In huge pages, as NumPy's large arrays are. */
static void* allocate(size_t size) {
  void* const memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED);
  madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

static void sign(void) {
  require(falcongpu_sign_many(run.engine, &run.secret, 1, &run.messages, run.rows, SIGNATURE_SIZE, run.sizes,
                              run.count) == FALCONGPU_OK);
}

static void verify(void) {
  require(falcongpu_verify_many(run.engine, &run.open, 1, &run.messages, &run.signatures, run.valid,
                                run.count) == FALCONGPU_REJECTED);
}

static void change_messages(void) {
  for (size_t i = 0; i < run.count; ++i) ++run.words[i * MESSAGE_WORDS + 1];
}

static void check_verdicts(void) {
  for (size_t i = 0; i < run.count; ++i) require(run.valid[i] == (i % FORGED_EVERY != 0));
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void* one, const void* other) {
  return (*(const double*)one > *(const double*)other) - (*(const double*)one < *(const double*)other);
}

/* The first call only warms up. `between` runs between the calls, and is not timed. */
static void time_calls(const char* name, void (*call)(void), void (*between)(void)) {
  double rates[ROUNDS];
  call();
  for (int round = 0; round < ROUNDS; ++round) {
    between();
    const double start = now();
    call();
    rates[round] = (double)run.count / (now() - start);
  }
  qsort(rates, ROUNDS, sizeof *rates, compare);
  printf("%-20s %s %11.0f a second, spread %.0f%%\n", name, falcongpu_last_backend(), rates[ROUNDS / 2],
         100 * (rates[ROUNDS - 1] - rates[0]) / rates[ROUNDS / 2]);
}

int main(int argc, char** argv) {
  if (argc != 4 || (run.count = strtoul(argv[3], NULL, 10)) == 0) {
    fputs("usage: rates BACKEND THREADS COUNT\n", stderr);
    return 2;
  }
  const size_t message_size = MESSAGE_WORDS * sizeof(uint64_t);
  run.words = allocate(run.count * message_size);
  run.rows = allocate(run.count * SIGNATURE_SIZE);
  run.sizes = allocate(run.count * sizeof(size_t));
  run.valid = allocate(run.count * sizeof(bool));
  for (size_t i = 0; i < run.count * MESSAGE_WORDS; ++i) run.words[i] = i * 0x9e3779b97f4a7c15;
  run.messages = (falcongpu_list_t){run.count, run.words, message_size, NULL, message_size, NULL};
  run.signatures = (falcongpu_list_t){run.count, run.rows, SIGNATURE_SIZE, NULL, 0, run.sizes};
  require(falcongpu_engine_open(argv[1], (unsigned)strtoul(argv[2], NULL, 10), NULL, 0, &run.engine) ==
          FALCONGPU_OK);
  require(falcongpu_secret_key_generate("falcon-512", &run.secret) == FALCONGPU_OK);
  require(falcongpu_secret_key_public(run.secret, &run.open) == FALCONGPU_OK);

  time_calls("sign", sign, change_messages);
  for (size_t i = 0; i < run.count; i += FORGED_EVERY) run.words[i * MESSAGE_WORDS] ^= 1;
  time_calls("verify", verify, check_verdicts);
  falcongpu_buffer_t buffers[2];
  require(falcongpu_buffer_register(run.words, run.count * message_size, &buffers[0]) == FALCONGPU_OK);
  require(falcongpu_buffer_register(run.rows, run.count * SIGNATURE_SIZE, &buffers[1]) == FALCONGPU_OK);
  time_calls("verify, registered", verify, check_verdicts);
  return 0;
}
