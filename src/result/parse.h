/* One line of JSON, and typed access to it. Errors name the field; the caller names the line. */
#ifndef REPORT_PARSE_H
#define REPORT_PARSE_H

#include "lift.h"
#include "rdmabench/result.h"

typedef struct json_t rb_node;

/* Start from {0}. */
typedef struct {
    rb_lifted lifted;
    rb_node *root;
} rb_parser;

/* Sets `root` to the line's object, which lasts until the next line. `line[length]` must be 0. */
bool rb_parse_line(rb_parser *parser, const char *line, size_t length, rb_error *error);
void rb_parser_free(rb_parser *parser);

/* These take NULL and nodes of any type, and give NULL or 0 where there is no such thing. */
const rb_node *rb_node_member(const rb_node *object, const char *key); /* NULL for null too */
const rb_node *rb_node_item(const rb_node *array, size_t index);
size_t rb_node_length(const rb_node *array);
const char *rb_node_text(const rb_node *node);

/* Sets every field of `record`. Strings that it sets are the caller's, after a failure too. */
bool rb_parse_fields(const rb_node *object, const rb_field *fields, void *record, rb_error *error);

/* Numbers, of which NAN is null. */
typedef struct {
    const double *values; /* NULL where `single` stands for them all */
    size_t count;
    double single;
} rb_column;

/* An array of numbers, a single number, or nothing. */
bool rb_parse_column(const rb_parser *parser, const rb_node *object, const char *key,
                     rb_column *column, rb_error *error);

#endif
