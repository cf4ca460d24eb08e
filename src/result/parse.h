/* Parses one line of JSON and reads its values. Errors name the field; callers add the line. */
#pragma once

#include "rdmabench/result.h"

typedef struct rb_node rb_node;

/* The line's object, for the caller to free, or NULL. `line[length]` must be 0. */
rb_node *rb_parse_line(const char *line, size_t length, rb_error *error);
void rb_node_free(rb_node *root);

/* These accept NULL or a node of the wrong type, and then return NULL or 0. */
const rb_node *rb_node_member(const rb_node *object, const char *key); /* NULL for null too */
const rb_node *rb_node_item(const rb_node *array, size_t index); /* may be NULL for a number */
size_t rb_node_length(const rb_node *array);
const char *rb_node_text(const rb_node *node);

/* Sets every field of `record`. The caller frees the strings that it sets, after a failure too. */
bool rb_parse_fields(const rb_node *object, const rb_field *fields, void *record, rb_error *error);

typedef struct {
    void *items;
    size_t count;
} rb_records;

/*
 * Appends the array `key`, of at most `most` objects, to an empty list. The list grows as by
 * RB_APPEND, so a resumed run can add to it. The caller frees it, after a failure too.
 */
bool rb_parse_records(const rb_node *object, const char *key, const rb_field *fields, size_t size,
                      size_t most, rb_records *list, rb_error *error);

/* One number for each cell of a round. NAN stands for null. */
typedef struct {
    const double *values;
    size_t count;
    bool is_array; /* else there is one value, which every cell shares */
} rb_column;

/* Reads the member `key`: an array of numbers, or one number. An absent member is one NAN. */
bool rb_parse_column(const rb_node *object, const char *key, rb_column *column, rb_error *error);

/* round.c: checks a round's record and adds it. `cell_total` counts the cells of the whole file. */
bool rb_read_round(const rb_node *record, rb_result *result, size_t *cell_total, rb_error *error);
