/* Parses one line of JSON and reads its values. Errors name the field; callers add the line. */
#ifndef RESULT_PARSE_H
#define RESULT_PARSE_H

#include "rdmabench/result.h"

typedef struct rb_node rb_node;

/* Start from {0}. */
typedef struct {
    rb_node *root;
} rb_parser;

/* Sets `root` to the line's object, which lasts until the next line. `line[length]` must be 0. */
bool rb_parse_line(rb_parser *parser, const char *line, size_t length, rb_error *error);
void rb_parser_free(rb_parser *parser);

/* These accept NULL or a node of the wrong type, and then return NULL or 0. */
const rb_node *rb_node_member(const rb_node *object, const char *key); /* NULL for null too */
const rb_node *rb_node_item(const rb_node *array, size_t index); /* may be NULL for a number */
size_t rb_node_length(const rb_node *array);
const char *rb_node_text(const rb_node *node);

/* Sets every field of `record`. The caller frees the strings that it sets, after a failure too. */
bool rb_parse_fields(const rb_node *object, const rb_field *fields, void *record, rb_error *error);

/* One number for each cell of a round. NAN stands for null. */
typedef struct {
    const double *values;
    size_t count;
    bool is_array; /* else there is one value, which every cell shares */
} rb_column;

/* Reads the member `key`: an array of numbers, or one number. An absent member is one NAN. */
bool rb_parse_column(const rb_node *object, const char *key, rb_column *column, rb_error *error);

#endif
