/* What the libFuzzer targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "rdmabench/core.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert(), this outlives NDEBUG. */
#define REQUIRE(promise) ((promise) ? (void)0 : broken(#promise))

static inline _Noreturn void broken(const char *promise)
{
    fprintf(stderr, "broken promise: %s\n", promise);
    abort();
}

#define ORIGIN "input"

static inline void require_line(const rb_error *error)
{
    const char *line = error->text + strlen(ORIGIN ":");
    REQUIRE(!strncmp(error->text, ORIGIN ":", strlen(ORIGIN ":")) && *line >= '1' && *line <= '9');
}

#endif
