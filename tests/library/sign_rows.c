/* sign_rows KEY BACKEND: turns messages of 64 bytes into the records that examples/verify_batch.c reads. */
#include <falcongpu.h>
#include <stdio.h>

enum { MOST = 1000, MESSAGE_SIZE = 64, STRIDE = MESSAGE_SIZE + FALCONGPU_SIGNATURE_ROOM };

int main(int argc, char** argv) {
  static unsigned char records[MOST][STRIDE];
  static size_t sizes[MOST];
  falcongpu_list_t messages = {.rows = records, .stride = STRIDE, .size = MESSAGE_SIZE};
  while (messages.count < MOST && fread(records[messages.count], MESSAGE_SIZE, 1, stdin) == 1)
    ++messages.count;
  falcongpu_engine_t engine;
  falcongpu_secret_key_t key;
  if (argc != 3 || falcongpu_engine_open(argv[2], 0, NULL, 0, &engine) != FALCONGPU_OK ||
      falcongpu_secret_key_load(argv[1], NULL, &key) != FALCONGPU_OK ||
      falcongpu_sign_many(engine, &key, 1, &messages, records[0] + MESSAGE_SIZE, STRIDE, sizes,
                          messages.count) != FALCONGPU_OK) {
    fprintf(stderr, "%s\n", falcongpu_last_error());
    return 2;
  }
  for (size_t i = 0; i < messages.count; ++i)
    fwrite(records[i], MESSAGE_SIZE + (sizes[i] > 666 ? 1280 : 666), 1, stdout);
  return 0; /* with its handles open, as a careless program would */
}
