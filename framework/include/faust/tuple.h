/* Tuple spaces and modules for C, and so for Fortran. docs/tuples.md says how they behave. */
#ifndef FAUST_TUPLE_H
#define FAUST_TUPLE_H

/* NOLINTBEGIN(modernize-deprecated-headers, modernize-use-using, readability-identifier-naming) */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any thread may use it. */
typedef struct faust_space faust_space;

/* What the calls return. From FAUST_INVALID on, faust_last_error() has the cause. */
enum faust_status {
  FAUST_OK = 0,
  FAUST_TIMED_OUT = 1,
  FAUST_TOO_SMALL = 2, /* the buffer; the tuple stays, and its size is set */
  FAUST_INVALID = 3,
  FAUST_DENIED = 4,
  FAUST_LOST = 5,
  FAUST_UNREACHABLE = 6,
  FAUST_FAILED = 7
};

enum faust_flags {
  FAUST_STACK = 1, /* these two for a put; with neither, the key is a queue */
  FAUST_SET = 2,
  FAUST_PREFIX = 4, /* for a get or a read */
  FAUST_TIED = 8    /* for a get in a task: the tuple goes back unless the task succeeds */
};

/* Timeouts are seconds. With 0 a call does not wait, and with a negative one it waits for ever. */
#define FAUST_FOREVER (-1.0)

/* This thread's last. It lasts until the next call. */
const char* faust_last_error(void);

int faust_open(const char* name, faust_space** space);
/* `memory` is for each shard, in bytes; 0 is the default. */
int faust_open_hosted(const char* name, int shards, int replicas, size_t memory,
                      faust_space** space);
/* Frees the handle, and leaves the space. */
void faust_close(faust_space* space);
int faust_dispose(faust_space* space);

int faust_put(faust_space* space, const char* key, const void* value, size_t size, int flags,
              double timeout);
/* `size` may be null, and then the value must fill the buffer exactly. */
int faust_get(faust_space* space, const char* key, void* buffer, size_t capacity, size_t* size,
              int flags, double timeout);
int faust_read(faust_space* space, const char* key, void* buffer, size_t capacity, size_t* size,
               int flags, double timeout);
/* The key of the first tuple that this thread's last get or read found. */
const char* faust_last_key(void);

/* For an array of values that all have one size. `done` is set to how many were put or found. */
int faust_put_many(faust_space* space, const char* key, const void* values, size_t size,
                   size_t count, size_t* done, int flags, double timeout);
int faust_get_many(faust_space* space, const char* key, void* values, size_t size, size_t most,
                   size_t* done, int flags, double timeout);
int faust_read_many(faust_space* space, const char* key, void* values, size_t size, size_t most,
                    size_t* done, int flags, double timeout);

/* For a module. Its name is in the environment, as FAUST_MODULE. */
int faust_module_space(faust_space** space);
int faust_module_copy(int* copy);
int faust_module_copies(const char* module, int* copies);
int faust_send(const char* module, int copy, const void* value, size_t size);
int faust_receive(const char* module, int copy, void* buffer, size_t capacity, size_t* size,
                  double timeout);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-deprecated-headers, modernize-use-using, readability-identifier-naming) */

#endif
