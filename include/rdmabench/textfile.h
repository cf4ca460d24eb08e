/* Text that people wrote: files, and Slurm's host lists. */
#ifndef RDMABENCH_TEXTFILE_H
#define RDMABENCH_TEXTFILE_H

#include "rdmabench/base.h"

/*
 * Reads a file of at most `limit` bytes as valid UTF-8 with \n line ends and no byte order mark,
 * from UTF-8, UTF-16 or Latin-1 with any line ends. The caller frees it. NULL on failure.
 */
char *rb_read_text_file(const char *path, size_t limit, rb_error *error);
/* The same for bytes in memory. Binary data is refused. */
char *rb_decode_text(const void *bytes, size_t size, const char *origin, rb_error *error);

#define RB_MAX_NAMES ((size_t)1 << 18)
#define RB_MAX_NAME_BYTES 255

typedef struct {
    char **names;
    size_t count;
} rb_names;

/* Appends the names in "node[01-04,7],login", up to RB_MAX_NAMES. Free them after a failure too. */
bool rb_hostlist_expand(const char *list, rb_names *names, rb_error *error);
void rb_names_free(rb_names *names);
/* Whatever the letter case; a short name matches the same name with a domain. */
bool rb_same_host(const char *a, const char *b);

#endif
