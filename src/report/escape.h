/* Other people's text, kept as text. Every output shows a byte that is not UTF-8 as '?'. */
#ifndef REPORT_ESCAPE_H
#define REPORT_ESCAPE_H

#include "rdmabench/base.h"

#include <stdio.h>

/* With its quotes; also safe within an HTML script element. */
void rb_put_json(FILE *out, const char *text);

/* These show control characters as '?' too. */
void rb_put_plain(FILE *out, const char *text);
void rb_put_markup(FILE *out, const char *text); /* XML or HTML, content or attribute */
void rb_put_csv(FILE *out, const char *text);    /* one cell, and never a formula */
void rb_put_label(FILE *out, const char *text);  /* a Prometheus label's value */

/* Prints a line for a terminal: rb_put_plain, less trailing blanks, and a line end. */
void rb_say(FILE *out, const char *format, ...) RB_PRINTF(2, 3);

/* The number of characters that rb_put_plain prints. */
size_t rb_text_width(const char *text);

#endif
