/* Copies a parsed record into a result, and checks every index and range on the way. */
#ifndef RESULT_RECORDS_H
#define RESULT_RECORDS_H

#include "parse.h"

bool rb_read_header(const rb_node *record, rb_result *result, rb_error *error);
/* `cell_total` counts the cells of the whole file. */
bool rb_read_round(const rb_node *record, rb_result *result, size_t *cell_total, rb_error *error);

#endif
