/* The result file, and the outputs that derive from a result. */
#ifndef RDMABENCH_REPORT_H
#define RDMABENCH_REPORT_H

#include "rdmabench/analysis.h"

#include <stdio.h>

#define RB_RESULT_FORMAT 1

/* A result file past any of these is refused. */
enum {
    RB_MOST_ENDPOINTS = 65536,
    RB_MOST_RAILS = 1024,
    RB_MOST_STEPS = 4096,
    RB_MOST_SETTINGS = 4096,
    RB_MOST_SETUPS = 16384,
    RB_MOST_CELLS = 200000000,
    RB_LONGEST_LINE = 256 << 20,
};

/* Appends a growing result to a file, whole records at a time. */
typedef struct rb_saver rb_saver;

/*
 * `fd` stays the caller's. With `resumed`, all that the result holds is in the file already, and
 * `fd` is best open for reading too, to see whether the last line has its end.
 */
rb_saver *rb_saver_new(int fd, const char *name, const rb_result *result, bool resumed);
/* Writes what the result has gained: the header, then rounds and notes, and the end once set. */
bool rb_saver_update(rb_saver *saver, rb_error *error);
/* Call it after an update and a compaction: all the rounds now in the result are in the file. */
void rb_saver_forget(rb_saver *saver);
void rb_saver_free(rb_saver *saver);

/*
 * Reads every whole record. `whole_bytes`, unless NULL, is set to where the last one ends. Records
 * after an end record, which a resumed run appends, cancel that ending. A failure leaves `result`
 * empty.
 */
bool rb_result_read(FILE *file, const char *name, rb_result *result, uint64_t *whole_bytes,
                    rb_error *error);

/* The caller checks the stream for errors. */
typedef void rb_writer(FILE *out, const rb_result *result, const rb_judgement *judgement);
rb_writer rb_write_text, rb_write_csv, rb_write_json, rb_write_html, rb_write_junit,
    rb_write_prometheus, rb_write_drain_list;

/* Every endpoint's port and placement, and the findings that need no traffic. */
rb_writer rb_write_devices;

/* Prints what changed: RB_FAIL on a regression, RB_INCOMPLETE where that cannot be ruled out. */
rb_verdict rb_compare(FILE *out, const rb_result *old_run, const rb_judgement *old_judgement,
                      const rb_result *new_run, const rb_judgement *new_judgement);

#endif
