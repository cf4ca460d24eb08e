/* What the texts for a terminal share. */
#pragma once

#include "../document/document.h"
#include "../words.h"
#include "rdmabench/report.h"

/* terminal.c */
rb_document rb_text_document(FILE *out, const rb_result *result, const rb_judgement *judgement);
/* These stay on one line each, however long, for grep. */
void rb_text_list(const rb_document *document, const char *heading, rb_strings list);
void rb_text_findings(const rb_document *document);
/* What was not tested, the findings, and the verdict. */
void rb_text_conclusion(const rb_document *document);

/*
 * heat_map.c. A filled grid's heading and rows, without their labels, for rb_strings_free().
 * The heading numbers the columns by worker, or else by row.
 */
rb_strings rb_grid_rows(const rb_grid *grid, bool numbers, bool by_worker);
void rb_text_legend(FILE *out, const rb_grid *grid);
