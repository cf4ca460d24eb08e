/* The commands, and the files that they read and write. */
#pragma once

#include "options.h"

/*
 * measure.c, review.c and compare.c. Each returns the exit status. `problem` is bad usage, or NULL.
 */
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
/* `text` is that of the file. */
bool rb_load_pairs(const char *path, const char *text, rb_result *result, rb_plan *plan,
                   rb_error *error);

/* files.c */
/* Prints the error, and returns the status of a run that could not start. */
int rb_refuse(const rb_error *error);
bool rb_is_stdout(const char *path);  /* which may be NULL */
bool rb_is_special(const char *path); /* a device or a pipe, which is written directly */
bool rb_same_file(const char *a, const char *b);
bool rb_can_write(const char *path); /* else errno says why */
/* NULL on failure, which the closing prints, as it does its own. */
FILE *rb_output_open(const char *path);
bool rb_output_close(const char *path, FILE *file);
/* Puts back what `old` has, or removes the file if that is NULL. */
void rb_output_restore(const char *path, FILE *old);

/* outputs.c */
/* These change no file. The first only sees that none would overwrite another, or an input. */
bool rb_check_output_names(const rb_options *options, rb_error *error);
bool rb_check_outputs(const rb_options *options, rb_error *error);
/* The files that a run's outputs have replaced, held open. Start from {0}. */
typedef struct {
    FILE *files[RB_OUTPUTS];
    bool marked, replaced[RB_OUTPUTS];
} rb_old_outputs;
/*
 * Replaces each output by one that says "incomplete", so that a run that dies leaves no old pass.
 */
void rb_mark_outputs(const rb_options *options, const char *reason, rb_old_outputs *old);
/* With `put_back`, for a run that was refused for its usage, the old files return. */
void rb_release_outputs(const rb_options *options, rb_old_outputs *old, bool put_back);
/* Whether an output goes there, so that the text must go to stderr. */
bool rb_takes_stdout(const rb_options *options);
bool rb_write_matrices(const char *path, const rb_result *result);
/* Writes the outputs, and returns the exit status. */
int rb_deliver(const rb_options *options, const rb_result *result, const rb_judgement *judgement,
               bool saved);
/* Judges the result, writes the outputs, and returns the exit status. */
int rb_conclude(const rb_options *options, const rb_result *result, bool saved);

/* settings.c */
void rb_record_settings(const rb_options *options, char **argv, rb_result *result);
/* What every rank must have been given alike, a line each; the caller frees it. */
char *rb_shared_settings(const rb_options *options);
/* Whether figures that were measured with and without the option may differ. */
bool rb_sets_the_method(const rb_option *option);
/* Whether two results agree on all such options. */
bool rb_check_same_settings(const rb_result *a, const rb_result *b, rb_error *error);
/* Whether `fresh`, which has no cells yet, may go on where `old` stopped. */
bool rb_check_resumable(const rb_result *old, const rb_result *fresh, rb_error *error);

/* recheck.c. Start from {0}. */
typedef struct {
    rb_result result;
    rb_owed owed;
} rb_recheck;
/* Gives the options the earlier run's settings, and the result its limits and topology. */
bool rb_recheck_open(rb_recheck *recheck, rb_options *options, rb_result *result, rb_error *error);
/* Once the result has its ports. It notes those that are owed and absent. */
bool rb_recheck_plan(const rb_recheck *recheck, rb_result *result, rb_plan *plan, rb_error *error);
void rb_recheck_close(rb_recheck *recheck);
/* recheck_notes.c. Once the plan has each port's past, and the result its steps. */
void rb_note_recheck(const rb_recheck *recheck, const rb_plan *plan, rb_result *result);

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

/* Writes the end, and names the file in the result. False on a failure that has not ended the run
 * already. */
bool rb_store_close(rb_store *store, rb_result *result, rb_error *error);

/* inputs.c. Whether this input records how the fabric was at its own run: a capture, or routes. */
bool rb_is_a_record(const rb_result *result, rb_input_kind kind);

/* live.c */
bool rb_is_live(const rb_options *options);
/* Only the first call asks. `heartbeat` may be NULL. NULL on failure. */
const rb_subnets *rb_ask_subnets(void (*heartbeat)(void *), void *self, rb_error *error);
/* If the subnets were asked: notes the error counters of the cables that findings name. */
void rb_read_suspect_cables(rb_result *result);

/* forecast.c */
int rb_print_plan(const rb_options *options, const rb_plan *planned, const rb_result *result,
                  const rb_steps *steps);
/* On stderr, if the run is long. */
void rb_announce(const rb_options *options, const rb_plan *plan, const rb_result *result,
                 const rb_steps *steps);
