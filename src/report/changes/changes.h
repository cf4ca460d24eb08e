/* What the outputs of `compare` share. */
#pragma once

#include "../document/document.h"
#include "../words.h"
#include "rdmabench/report.h"

/* One finding of the comparison. */
typedef struct {
    const char *fate; /* "new", "still", "gone", "unseen" or "declined" */
    bool fails;
    rb_scope scope;
    const char *kind;
    char *message;
} rb_change;

/* The caller frees them with rb_changes_free(). */
rb_change *rb_list_changes(const rb_changes *changes, size_t *count);
void rb_changes_free(rb_change *list, size_t count);
rb_verdict rb_changes_verdict(const rb_changes *changes);
/* The verdict line, after its first word. */
rb_label rb_changes_summary(const rb_changes *changes);

rb_label rb_series_title(const rb_series *series); /* "write_bw at 1 MiB, in, Gb/s" */
rb_label rb_roll_label(const rb_trend *trend, uint32_t port);
/* Whether a port has declined, has failed in some run, or of two runs has moved by its margin. */
bool rb_is_notable(const rb_trend *trend, const rb_series *series, uint32_t port);
/* From its first figure to that of the last run, in percent. */
double rb_change_pct(const rb_trend *trend, const rb_series *series, uint32_t port);

void rb_describe_trend_runs(const rb_document *document, const rb_trend *trend, bool checksums);
/* A row a port, or for the notable ones. With many runs, only the first and the latest have a
 * column. */
void rb_describe_series(const rb_document *document, const rb_trend *trend, const rb_series *series,
                        bool all, uint32_t most_runs);

/* two_runs.c: what was compared in each step, and how it has moved. */
void rb_describe_two_runs(const rb_document *document, const rb_comparison *runs);
