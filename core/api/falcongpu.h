/* Signs and verifies with Falcon: one message, a batch or a tree of files. See falcongpu(3).
 * Any thread may call any function. None prints, raises a signal or lets an exception out. */
#ifndef FALCONGPU_H
#define FALCONGPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
#define FALCONGPU_CHECKED __attribute__((warn_unused_result))

/* NOLINTBEGIN(modernize-use-using) */

/* Accept a signature on FALCONGPU_OK alone. Later versions may add other statuses. */
typedef enum falcongpu_status_t {
  FALCONGPU_OK = 0,
  FALCONGPU_REJECTED = 1, /* everything was checked, and something is not valid */
  FALCONGPU_RUNNING = 2,  /* the job has not ended yet */
  FALCONGPU_BAD_ARGUMENT = 3,
  FALCONGPU_BAD_HANDLE = 4, /* closed, or never opened */
  FALCONGPU_TOO_SMALL = 5,  /* the output has too little room; the size that it needs is stored */
  FALCONGPU_BAD_KEY = 6,
  FALCONGPU_BAD_PASSWORD = 7,
  FALCONGPU_NOT_FOUND = 8,
  FALCONGPU_EXISTS = 9,
  FALCONGPU_FILE_ERROR = 10,
  FALCONGPU_GPU_ERROR = 11, /* there is none, or it failed */
  FALCONGPU_OUT_OF_MEMORY = 12,
  FALCONGPU_CANCELLED = 13,
  FALCONGPU_CHECK_FAILED = 14, /* suspect the hardware; the keys of that call sign nothing more */
  FALCONGPU_FAILED = 15
} falcongpu_status_t;

/* Handles are passed by value, and their numbers are never used twice. A failed call gives a zeroed one.
 * Closing one lets the calls that are using it finish. */
typedef struct falcongpu_secret_key_t {
  uint64_t id;
} falcongpu_secret_key_t;
typedef struct falcongpu_public_key_t {
  uint64_t id;
} falcongpu_public_key_t;
typedef struct falcongpu_engine_t {
  uint64_t id;
} falcongpu_engine_t;
typedef struct falcongpu_buffer_t {
  uint64_t id;
} falcongpu_buffer_t;
typedef struct falcongpu_job_t {
  uint64_t id;
} falcongpu_job_t;

/* Messages or signatures. Item i starts at rows + i * stride or, if `pointers` is set instead, at
 * pointers[i]. It has sizes[i] bytes or, if `sizes` is null, `size` bytes. */
typedef struct falcongpu_list_t {
  size_t count;
  const void* rows;
  size_t stride;
  const void* const* pointers;
  size_t size;
  const size_t* sizes;
} falcongpu_list_t;

typedef struct falcongpu_key_info_t {
  const char* algorithm; /* "falcon-512", "falcon-1024" or "ed25519" */
  size_t signature_size; /* the room that a signature needs: 666, 1280 or 64 */
  uint8_t fingerprint[32];
} falcongpu_key_info_t;

typedef struct falcongpu_progress_t {
  const char* stage; /* words for people, such as "signing"; each stage counts from zero */
  uint64_t files_done;
  uint64_t files; /* 0 if unknown */
  uint64_t bytes_done;
  uint64_t bytes; /* 0 if unknown */
} falcongpu_progress_t;

/* NOLINTEND(modernize-use-using) */

#define FALCONGPU_SIGNATURE_ROOM 1280 /* enough for either algorithm */

const char* falcongpu_version(void);
/* The message for the last status other than FALCONGPU_OK on this thread. The next one replaces it. */
const char* falcongpu_last_error(void);
/* Where this thread's last batch ran: "cpu" or "gpu", or "" before the first. */
const char* falcongpu_last_backend(void);

/* Engines run batches and jobs. `backend` is "auto", "cpu" or "gpu". With 0 threads there is one for each
 * processor, and with no devices the GPU is number 0. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_engine_open(const char* backend, unsigned threads,
                                                           const int* devices, size_t device_count,
                                                           falcongpu_engine_t* engine);
falcongpu_status_t falcongpu_engine_close(falcongpu_engine_t engine);

/* Secret keys. A null password means none. Importing takes PEM, DER or raw bytes, and exporting gives raw
 * bytes, or DER for Ed25519. Saving writes PEM with mode 0600, and never overwrites. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_secret_key_generate(const char* algorithm,
                                                                   falcongpu_secret_key_t* key);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_secret_key_generate_many(falcongpu_engine_t engine,
                                                                        const char* algorithm,
                                                                        falcongpu_secret_key_t* keys,
                                                                        size_t count);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_secret_key_load(const char* path, const char* password,
                                                               falcongpu_secret_key_t* key);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_secret_key_load_many(const char* path, const char* password,
                                                                    falcongpu_secret_key_t* keys, size_t room,
                                                                    size_t* count);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_secret_key_import(const void* bytes, size_t size,
                                                                 const char* password,
                                                                 falcongpu_secret_key_t* key);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_secret_key_export(falcongpu_secret_key_t key, void* bytes,
                                                                 size_t room, size_t* size);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_secret_key_save(falcongpu_secret_key_t key, const char* path,
                                                               const char* password);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_secret_key_public(falcongpu_secret_key_t key,
                                                                 falcongpu_public_key_t* public_key);
/* Wipes the key, also from the GPU. */
falcongpu_status_t falcongpu_secret_key_close(falcongpu_secret_key_t key);

/* Public keys, likewise. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_public_key_load(const char* path, falcongpu_public_key_t* key);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_public_key_load_many(const char* path,
                                                                    falcongpu_public_key_t* keys, size_t room,
                                                                    size_t* count);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_public_key_import(const void* bytes, size_t size,
                                                                 falcongpu_public_key_t* key);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_public_key_export(falcongpu_public_key_t key, void* bytes,
                                                                 size_t room, size_t* size);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_public_key_save(falcongpu_public_key_t key, const char* path);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_public_key_describe(falcongpu_public_key_t key,
                                                                   falcongpu_key_info_t* info);
falcongpu_status_t falcongpu_public_key_close(falcongpu_public_key_t key);

/* One raw signature, on the calling thread. No message may start with "falcongpu/". */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_sign(falcongpu_secret_key_t key, const void* message,
                                                    size_t message_size, void* signature, size_t room,
                                                    size_t* size);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_verify(falcongpu_public_key_t key, const void* message,
                                                      size_t message_size, const void* signature,
                                                      size_t signature_size);

/* A batch. There is one key, or one for each message; `count` is the number of rows, sizes or verdicts.
 * Signature i goes to signatures + i * stride, and has sizes[i] bytes. After a failure every size is 0. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_sign_many(falcongpu_engine_t engine,
                                                         const falcongpu_secret_key_t* keys, size_t key_count,
                                                         const falcongpu_list_t* messages, void* signatures,
                                                         size_t stride, size_t* sizes, size_t count);
/* FALCONGPU_OK means that there were items, and all are valid. With FALCONGPU_REJECTED, `valid` says which
 * are. With any other status none is. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_verify_many(falcongpu_engine_t engine,
                                                           const falcongpu_public_key_t* keys,
                                                           size_t key_count, const falcongpu_list_t* messages,
                                                           const falcongpu_list_t* signatures, bool* valid,
                                                           size_t count);

/* Lets a GPU verify rows straight from this memory. Close the buffer before the memory is freed. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_buffer_register(const void* memory, size_t size,
                                                               falcongpu_buffer_t* buffer);
falcongpu_status_t falcongpu_buffer_close(falcongpu_buffer_t buffer);

/* A job signs or verifies files in the background: open it, set its options, start it, and wait for it. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_job_open(falcongpu_engine_t engine, falcongpu_job_t* job);
/* falcongpu(3) lists the options, such as "path", "bundle" and "note". */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_job_set(falcongpu_job_t job, const char* option,
                                                       const char* value);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_job_start_signing(falcongpu_job_t job,
                                                                 const falcongpu_secret_key_t* keys,
                                                                 size_t key_count);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_job_start_verifying(falcongpu_job_t job,
                                                                   const falcongpu_public_key_t* keys,
                                                                   size_t key_count);
/* The job's result, or FALCONGPU_RUNNING after so many milliseconds. With -1 it waits to the end. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_job_wait(falcongpu_job_t job, int milliseconds);
FALCONGPU_CHECKED falcongpu_status_t falcongpu_job_progress(falcongpu_job_t job,
                                                            falcongpu_progress_t* progress);
falcongpu_status_t falcongpu_job_cancel(falcongpu_job_t job);
/* The JSON report of a job that has ended, in whatever way. The size includes a final NUL. */
FALCONGPU_CHECKED falcongpu_status_t falcongpu_job_report(falcongpu_job_t job, char* json, size_t room,
                                                          size_t* size);
/* Cancels the job if it is running, and waits for it. */
falcongpu_status_t falcongpu_job_close(falcongpu_job_t job);

#undef FALCONGPU_CHECKED
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
