/* What the tests of the input files share. */
#ifndef TESTS_INPUTS_H
#define TESTS_INPUTS_H

#include "../unit/unit.h"

#include "rdmabench/core.h"

/* A text, and how its refusal begins when the origin is "f". */
typedef struct {
    const char *text, *message;
} refusal;

static inline void assert_refused(bool accepted, const rb_error *error, refusal expected)
{
    if (accepted)
        fail_msg("accepted: %.200s", expected.text);
    if (strncmp(error->text, expected.message, strlen(expected.message)) != 0)
        fail_msg("\"%s\" does not begin \"%s\"", error->text, expected.message);
}

/* A file by its path from the top of the source tree; NULL if it is absent. */
static inline char *read_source_file(const char *name)
{
    const char *top = getenv("top_srcdir");
    char path[4096];
    rb_error error;
    RB_SET(path, "%s/%s", top ? top : ".", name);
    return rb_read_text_file(path, (size_t)1 << 20, &error);
}

static inline char *read_sample(const char *name)
{
    char path[256];
    RB_SET(path, "tests/inputs/samples/%s", name);
    char *text = read_source_file(path);
    if (!text)
        fail_msg("cannot read %s", path);
    return text;
}

#endif
