/* Writes strict JSON as a stream. A NULL key makes an item of an array, or the whole text. */
#ifndef REPORT_EMIT_H
#define REPORT_EMIT_H

#include "rdmabench/base.h"

#include <stdio.h>

/* The largest count that every JSON parser reads exactly. Larger ones are written as text. */
#define RB_EXACT_COUNT (UINT64_C(1) << 53)

typedef struct {
    FILE *out;
    bool after_value;
} rb_emitter;

void rb_emit_open(rb_emitter *json, const char *key, char bracket);
void rb_emit_close(rb_emitter *json, char bracket);

void rb_emit_text(rb_emitter *json, const char *key, const char *text); /* NULL: null */
void rb_emit_texts(rb_emitter *json, const char *key, char *const *texts, size_t count);
void rb_emit_flag(rb_emitter *json, const char *key, bool flag);
void rb_emit_count(rb_emitter *json, const char *key, uint64_t count);
void rb_emit_index(rb_emitter *json, const char *key, uint32_t index); /* RB_NONE: null */
void rb_emit_figure(rb_emitter *json, const char *key, double figure); /* NAN: null */
/* With as many more digits as it takes to read back the same. */
void rb_emit_float(rb_emitter *json, const char *key, float value);
/* {"first_bin", "counts"}, without the empty bins at either end; nothing if all are empty. */
void rb_emit_histogram(rb_emitter *json, const uint64_t *bins, size_t count);

#endif
