/* The commands, and the files that they read and write. */
#pragma once

#include "options.h"

/* measure.c and review.c. Each returns the exit status. `problem` is bad usage, or NULL. */
int rb_measure_command(const rb_options *options, char **argv, const char *problem);
int rb_report_command(const rb_options *options);
int rb_compare_command(const rb_options *options);

/* inputs.c */
bool rb_load_result(const char *path, rb_result *result, uint64_t *whole_bytes, rb_error *error);
/* Only the first record, which has the cluster. */
bool rb_load_header(const char *path, rb_result *result);
/* Puts the limits, topology and baseline of the options into the result, over any that it has. */
bool rb_load_inputs(const rb_options *options, rb_result *result, rb_error *error);
bool rb_check_limit_options(const rb_options *options, const rb_result *result, rb_error *error);
bool rb_load_pairs(const char *path, rb_result *result, rb_plan *plan, rb_error *error);

/* outputs.c */
/* Prints the error, and returns the status of a run that could not start. */
int rb_refuse(const rb_error *error);
/* These change no file. The first only sees that none would overwrite another, or an input. */
bool rb_check_output_names(const rb_options *options, rb_error *error);
bool rb_check_outputs(const rb_options *options, rb_error *error);
/* The files that a run's outputs have replaced, held open. Start from {0}. */
typedef struct {
    FILE *files[RB_OUTPUTS];
    bool marked, replaced[RB_OUTPUTS];
} rb_old_outputs;
/* Replaces each output by one that says "incomplete", so that a run that dies leaves no old pass.
 */
void rb_mark_outputs(const rb_options *options, const char *reason, rb_old_outputs *old);
/* With `put_back`, for a run that was refused for its usage, the old files return. */
void rb_release_outputs(const rb_options *options, rb_old_outputs *old, bool put_back);
/* Judges the result, writes the outputs, and returns the exit status. */
int rb_conclude(const rb_options *options, const rb_result *result, bool saved);

/* settings.c */
void rb_record_settings(const rb_options *options, char **argv, rb_result *result);
/* What every rank must have been given alike, a line each; the caller frees it. */
char *rb_shared_settings(const rb_options *options);
/* Whether `fresh`, which has no cells yet, may go on where `old` stopped. */
bool rb_check_resumable(const rb_result *old, const rb_result *fresh, rb_error *error);

/* store.c: the result file of a run. */
typedef struct {
    int fd;
    char *path;
    rb_saver *saver; /* NULL: the run is not saved */
} rb_store;

/* With --resume, `result` becomes the file's. */
bool rb_store_open(rb_store *store, const rb_options *options, rb_result *result, rb_error *error);

/* Writes nothing more until the restart, which replaces what a new file holds. */
void rb_store_pause(rb_store *store);
bool rb_store_restart(rb_store *store, const rb_result *result, rb_error *error);

/* Writes the end. False on a failure that has not ended the run already. */
bool rb_store_close(rb_store *store, rb_error *error);
