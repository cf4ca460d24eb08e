/* From a parsed record into a result, with every index and range checked. */
#ifndef REPORT_RECORDS_H
#define REPORT_RECORDS_H

#include "parse.h"

bool rb_read_header(const rb_node *record, rb_result *result, rb_error *error);
/* `cell_total` counts the cells of the whole file. */
bool rb_read_round(const rb_parser *parser, rb_result *result, size_t *cell_total, rb_error *error);

#endif
