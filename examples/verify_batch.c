/* Verifies a file of records in one call. Each is a message of 64 bytes and its padded signature.
 *
 *   cc verify_batch.c $(pkg-config --cflags --libs falcongpu) -o verify_batch
 *   ./verify_batch KEY.pub RECORDS [auto|cpu|gpu]
 */
#include <falcongpu.h>
#include <stdio.h>
#include <stdlib.h>

enum { MESSAGE_SIZE = 64 };

static void fail(const char* cause) {
  fprintf(stderr, "verify_batch: %s\n", cause);
  exit(2);
}

static void require(falcongpu_status_t status) {
  if (status != FALCONGPU_OK) fail(falcongpu_last_error());
}

static unsigned char* read_file(const char* path, size_t* size) {
  FILE* const file = fopen(path, "rb");
  if (file == NULL || fseek(file, 0, SEEK_END) != 0 || ftell(file) <= 0) fail("cannot read any records");
  *size = (size_t)ftell(file);
  rewind(file);
  unsigned char* const bytes = malloc(*size);
  if (bytes == NULL || fread(bytes, 1, *size, file) != *size) fail("cannot read the records");
  fclose(file);
  return bytes;
}

int main(int argc, char** argv) {
  if (argc < 3 || argc > 4) fail("usage: verify_batch KEY.pub RECORDS [auto|cpu|gpu]");
  falcongpu_engine_t engine;
  falcongpu_public_key_t key;
  falcongpu_key_info_t info;
  require(falcongpu_engine_open(argc == 4 ? argv[3] : "auto", 0, NULL, 0, &engine));
  require(falcongpu_public_key_load(argv[1], &key));
  require(falcongpu_public_key_describe(key, &info));

  size_t size = 0;
  unsigned char* const records = read_file(argv[2], &size);
  const size_t stride = MESSAGE_SIZE + info.signature_size;
  const size_t count = size / stride;
  if (size % stride != 0) fail("the last record is cut short");
  const falcongpu_list_t messages = {.count = count, .rows = records, .stride = stride, .size = MESSAGE_SIZE};
  const falcongpu_list_t signatures = {
      .count = count, .rows = records + MESSAGE_SIZE, .stride = stride, .size = info.signature_size};

  bool* const valid = calloc(count, sizeof(bool));
  const falcongpu_status_t status =
      falcongpu_verify_many(engine, &key, 1, &messages, &signatures, valid, count);
  if (status != FALCONGPU_REJECTED) require(status);
  for (size_t i = 0; i < count; ++i) {
    if (!valid[i]) printf("record %zu is not valid\n", i);
  }
  printf("checked %zu records on the %s\n", count, falcongpu_last_backend());

  free(valid);
  free(records);
  falcongpu_public_key_close(key);
  falcongpu_engine_close(engine);
  return status == FALCONGPU_OK ? 0 : 1;
}
