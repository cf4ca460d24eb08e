/* Numbers as people type and read them. The parsers take the whole text or nothing. */
#ifndef RDMABENCH_UNITS_H
#define RDMABENCH_UNITS_H

#include "rdmabench/base.h"

/* Decimal, or hexadecimal after 0x. */
bool rb_parse_count(const char *text, uint64_t *count);
/* 4096, 64k, 64KiB, 1M: every suffix is 1024-based. */
bool rb_parse_size(const char *text, uint64_t *bytes);
/* 50ms, 2h, 1.5us; a bare number is multiplied by `bare_unit_s`. */
bool rb_parse_time(const char *text, double bare_unit_s, double *seconds);

/* Returned by value, to be used within one expression: printf("%s", rb_size_text(n).text). */
typedef struct {
    char text[32];
} rb_word;

rb_word rb_size_text(uint64_t bytes);   /* "64 KiB", or bytes where no unit is exact */
rb_word rb_time_text(double seconds);   /* "40 ms", "12 s", "3 min 20 s" */
rb_word rb_date_text(uint64_t time_ms); /* "2023-11-14 22:13:20 UTC" */

/* 10^9 bits a second. */
double rb_gbit_s(double bytes, double seconds);

/* Rounds to the six digits that a result file keeps, so that a run and its file agree exactly. */
#define RB_FIGURE_DIGITS 6
float rb_figure(double value);

#endif
