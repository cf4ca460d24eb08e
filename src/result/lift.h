/*
 * A large result file holds tens of millions of numbers, too many to make a JSON node of each.
 * So a line's arrays of numbers are read here first, and the JSON parser gets the rest.
 */
#ifndef REPORT_LIFT_H
#define REPORT_LIFT_H

#include "rdmabench/core.h"

/* Start from {0}; the memory serves line after line. */
typedef struct {
    char *text; /* the line, with [START,COUNT] into `numbers` for each such array */
    size_t length, text_room;
    double *numbers; /* null is NAN */
    size_t count, number_room;
} rb_lifted;

/* `line[length]` must be 0. Malformed JSON stays malformed. */
void rb_lift_numbers(rb_lifted *lifted, const char *line, size_t length);
void rb_lifted_free(rb_lifted *lifted);

#endif
