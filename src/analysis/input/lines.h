/* A text taken line by line, with errors that say where. */
#ifndef RDMABENCH_INPUT_LINES_H
#define RDMABENCH_INPUT_LINES_H

#include "rdmabench/base.h"

#define RB_BLANKS " \t\r\f\v"
#define RB_DIGITS "0123456789"

typedef struct {
    const char *origin;
    size_t number; /* of the line that errors name */
    rb_error *error;
    char *copy, *rest;
} rb_lines;

/* Refuses a text longer than `limit`, and then needs no closing. */
bool rb_lines_open(rb_lines *lines, const char *text, size_t limit, const char *origin,
                   rb_error *error);
void rb_lines_close(rb_lines *lines);

/*
 * The next line that is neither blank nor a comment, trimmed, or NULL. It may be written to, and
 * lasts until the closing.
 */
char *rb_lines_next(rb_lines *lines);

/* rb_fail, after "ORIGIN:LINE: ". */
bool rb_lines_fail(const rb_lines *lines, const char *format, ...) RB_PRINTF(2, 3);
#ifdef __clang_analyzer__
#define rb_lines_fail(...) ((rb_lines_fail)(__VA_ARGS__), false)
#endif
/* Puts "ORIGIN:LINE: " before the error that is there. Always false. */
bool rb_lines_locate(const rb_lines *lines);

/* These cut the text in place. */
char *rb_trim(char *text);
char *rb_without_comment(char *line);
/* Takes the next word off the text; "" at its end. */
char *rb_next_word(char **text, const char *separators);

#endif
