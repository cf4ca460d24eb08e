/* The outputs of a run or a report, from their names to the exit status. */
#include "cli.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

static rb_writer *const writers[RB_OUTPUTS] = {[RB_CSV] = rb_write_csv,
                                               [RB_JSON] = rb_write_json,
                                               [RB_HTML] = rb_write_html,
                                               [RB_JUNIT] = rb_write_junit,
                                               [RB_PROMETHEUS] = rb_write_prometheus,
                                               [RB_DRAIN_LIST] = rb_write_drain_list,
                                               [RB_CONTRACT] = rb_write_contract};

bool rb_check_output_names(const rb_options *options, rb_error *error)
{
    const char *written[RB_OUTPUTS + 1] = {options->resume ? options->resume : options->save};
    memcpy(written + 1, options->outputs, sizeof options->outputs);
    const char *read[RB_INPUTS + 2 + RB_MAX_FILES] = {options->pairs, options->recheck};
    memcpy(read + 2, options->inputs, sizeof options->inputs);
    for (uint32_t i = 0; i < options->file_count; i++)
        read[2 + RB_INPUTS + i] = rb_is_stdout(options->files[i]) ? NULL : options->files[i];
    for (size_t i = 0; i < RB_COUNT(written); i++) {
        for (size_t j = 0; j < i; j++)
            if (rb_same_file(written[i], written[j]))
                return rb_fail(error, "two outputs go to %s; give each its own file",
                               rb_is_stdout(written[i]) ? "stdout" : written[i]);
        for (size_t j = 0; j < RB_COUNT(read); j++)
            if (rb_same_file(written[i], read[j]))
                return rb_fail(error, "%s is an input, and would be overwritten", written[i]);
    }
    return true;
}

bool rb_check_outputs(const rb_options *options, rb_error *error)
{
    if (!rb_check_output_names(options, error))
        return false;
    const char *contract = options->outputs[RB_CONTRACT];
    if (contract && !options->force && !rb_is_special(contract) && !access(contract, F_OK))
        return rb_fail(
            error,
            "%s exists, and may have been edited; choose another name, or replace it with --force",
            contract);
    RB_EACH (const char *const, path, options->outputs, RB_OUTPUTS)
        if (*path && !rb_can_write(*path))
            return rb_fail(error, "cannot write %s: %s", *path, strerror(errno));
    return true;
}

static bool write_file(const char *path, rb_writer *writer, const rb_result *result,
                       const rb_judgement *judgement)
{
    FILE *file = rb_output_open(path);
    if (file)
        writer(file, result, judgement);
    return rb_output_close(path, file);
}

/* m.csv becomes m.write_lat.csv. A pipe or a device gets the grids one after another. */
bool rb_write_matrices(const char *path, const rb_result *result)
{
    uint32_t count = 0;
    bool good = true, special = rb_is_special(path);
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        count += rb_has_matrix(step);
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path,
               *dot = strrchr(base, '.');
    int stem = (int)(dot && dot > base ? (size_t)(dot - path) : strlen(path));
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        if (!rb_has_matrix(step))
            continue;
        RB_AUTO rb_text name = {0};
        bool apart = count > 1 && !special;
        rb_text_add(&name, "%.*s%s%s%s", stem, path, apart ? "." : "",
                    apart ? rb_matrix_name(result, step).text : "", path + stem);
        FILE *file = rb_output_open(name.data);
        if (file)
            rb_write_matrix(file, result, step);
        if (file && special && count > 1)
            fputc('\n', file);
        good = rb_output_close(name.data, file) && good;
    }
    return good;
}

void rb_mark_outputs(const rb_options *options, const char *reason, rb_old_outputs *old)
{
    rb_result nothing = {.command = "", .started_ms = rb_date_ms(), .ending = RB_STOPPED};
    rb_judgement judgement;
    rb_error error;
    RB_SET(nothing.version, "%s", PACKAGE_VERSION);
    RB_SET(nothing.stop_reason, "%s", reason);
    if (!rb_judge(&nothing, &judgement, &error))
        return;
    for (size_t i = 0; i < RB_OUTPUTS; i++) {
        const char *path = options->outputs[i];
        if (!path || !writers[i] || rb_is_special(path) || !rb_can_write(path))
            continue;
        if (!old->marked)
            old->files[i] = fopen(path, "re");
        old->replaced[i] = true;
        write_file(path, writers[i], &nothing, &judgement);
    }
    old->marked = true;
    rb_judgement_free(&judgement);
}

void rb_release_outputs(const rb_options *options, rb_old_outputs *old, bool put_back)
{
    for (size_t i = 0; old->marked && i < RB_OUTPUTS; i++) {
        /* Monitoring must not go on showing an old pass, whatever kept this run from starting. */
        if (put_back && old->replaced[i] && !(i == RB_PROMETHEUS && old->files[i]))
            rb_output_restore(options->outputs[i], old->files[i]);
        if (old->files[i])
            fclose(old->files[i]);
    }
    *old = (rb_old_outputs){0};
}

/* 0 if unknown, as under most launchers, which give a rank a terminal of their own. */
static size_t terminal_columns(void)
{
    struct winsize size = {0};
    const char *columns = getenv("COLUMNS");
    uint64_t given;
    if (columns && rb_parse_count(columns, &given))
        return RB_MIN(given, UINT16_MAX);
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

static void write_text(FILE *out, const rb_options *options, const rb_result *result,
                       const rb_judgement *judgement)
{
    const rb_pattern_traits *pattern = &rb_patterns[result->pattern];
    bool brief =
        (result->acceptance || judgement->history) && !pattern->contends && !pattern->under_load;
    if (options->command == RB_DEVICES_COMMAND)
        rb_write_devices(out, result, judgement);
    else if (options->quiet)
        rb_write_quiet(out, result, judgement);
    else if (brief && !options->verbose && !rb_result_setting(result, "report-histogram"))
        rb_write_brief(out, result, judgement, terminal_columns());
    else
        rb_write_text(out, result, judgement);
}

/* Writes the files, then the text. It prints each failure, and then returns false. */
bool rb_takes_stdout(const rb_options *options)
{
    bool taken = rb_is_stdout(options->save);
    for (size_t i = 0; i < RB_OUTPUTS; i++)
        taken |= rb_is_stdout(options->outputs[i]);
    return taken;
}

static bool write_outputs(const rb_options *options, const rb_result *result,
                          const rb_judgement *judgement)
{
    bool good = true, stdout_taken = rb_takes_stdout(options);
    for (size_t i = 0; i < RB_OUTPUTS; i++) {
        const char *path = options->outputs[i];
        if (path)
            good &= i == RB_MATRIX ? rb_write_matrices(path, result)
                                   : write_file(path, writers[i], result, judgement);
    }
    write_text(stdout_taken ? stderr : stdout, options, result, judgement);
    return (stdout_taken || rb_output_close("-", stdout)) && good;
}

int rb_deliver(const rb_options *options, const rb_result *result, const rb_judgement *judgement,
               bool saved)
{
    bool written = write_outputs(options, result, judgement);
    rb_verdict verdict = judgement->verdict;
    if (!written && !rb_measures(options))
        return RB_EXIT_USAGE;
    if (options->command == RB_DEVICES_COMMAND)
        return verdict == RB_FAIL ? RB_FAIL : RB_PASS;
    /* A verdict that could not be delivered is no pass. */
    return verdict == RB_PASS && !(written && saved) ? RB_INCOMPLETE : (int)verdict;
}

int rb_conclude(const rb_options *options, const rb_result *result, bool saved)
{
    rb_judgement judgement;
    rb_error error;
    if (!rb_judge(result, &judgement, &error))
        return rb_refuse(&error);
    int status = rb_deliver(options, result, &judgement, saved);
    rb_judgement_free(&judgement);
    return status;
}
