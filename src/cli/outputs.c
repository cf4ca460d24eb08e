/* Writes each output beside its place and renames it, so that no reader sees half of one. */
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static rb_writer *const writers[RB_OUTPUTS] = {[RB_CSV] = rb_write_csv,
                                               [RB_JSON] = rb_write_json,
                                               [RB_HTML] = rb_write_html,
                                               [RB_JUNIT] = rb_write_junit,
                                               [RB_PROMETHEUS] = rb_write_prometheus,
                                               [RB_DRAIN_LIST] = rb_write_drain_list};

typedef struct {
    char path[PATH_MAX]; /* with links resolved, so that two names of one file are equal */
    char draft[PATH_MAX + 32];
    bool exists, special; /* a device or a pipe is written directly */
    mode_t mode;
} target;

static bool is_stdout(const char *path)
{
    return path && !strcmp(path, "-");
}

static target locate(const char *path)
{
    target place = {0};
    struct stat status;
    place.exists = !stat(path, &status);
    place.special = is_stdout(path) ||
                    (place.exists && (!S_ISREG(status.st_mode) || !strncmp(path, "/dev/fd/", 8) ||
                                      !strncmp(path, "/dev/std", 8)));
    place.mode = place.exists ? status.st_mode : 0;
    if (place.special || !realpath(path, place.path)) {
        char folder[PATH_MAX], name[PATH_MAX], real[PATH_MAX];
        RB_SET(folder, "%s", path);
        RB_SET(name, "%s", path);
        if (!place.special && realpath(dirname(folder), real) && path[strlen(path) - 1] != '/')
            RB_SET(place.path, "%s/%s", strcmp(real, "/") ? real : "", basename(name));
        else
            RB_SET(place.path, "%s", path);
    }
    RB_SET(place.draft, "%s.%ld.tmp", place.path, (long)getpid());
    return place;
}

static FILE *open_draft(const target *place)
{
    FILE *file = fopen(place->draft, "wx");
    if (file && place->exists)
        fchmod(fileno(file), place->mode & 0777);
    return file;
}

static bool can_write(const char *path)
{
    target place = locate(path);
    errno = EISDIR;
    if (is_stdout(path))
        return true;
    if (S_ISDIR(place.mode) || (place.exists && access(path, W_OK)))
        return false;
    FILE *draft = place.special ? NULL : open_draft(&place);
    if (draft) {
        fclose(draft);
        unlink(place.draft);
    }
    return place.special || draft;
}

static bool same_file(const char *a, const char *b)
{
    if (!a || !b || !strcmp(a, "/dev/null"))
        return false;
    return !strcmp(locate(a).path, locate(b).path);
}

bool rb_check_output_names(const rb_options *options, rb_error *error)
{
    const char *written[RB_OUTPUTS + 1] = {options->resume ? options->resume : options->save};
    memcpy(written + 1, options->outputs, sizeof options->outputs);
    const char *read[RB_INPUTS + 2] = {options->pairs,
                                       is_stdout(options->files[0]) ? NULL : options->files[0]};
    memcpy(read + 2, options->inputs, sizeof options->inputs);
    for (size_t i = 0; i < RB_COUNT(written); i++) {
        for (size_t j = 0; j < i; j++)
            if (same_file(written[i], written[j]))
                return rb_fail(error, "two outputs go to %s; give each its own file",
                               is_stdout(written[i]) ? "stdout" : written[i]);
        for (size_t j = 0; j < RB_COUNT(read); j++)
            if (same_file(written[i], read[j]))
                return rb_fail(error, "%s is an input, and would be overwritten", written[i]);
    }
    return true;
}

bool rb_check_outputs(const rb_options *options, rb_error *error)
{
    if (!rb_check_output_names(options, error))
        return false;
    RB_EACH (const char *const, path, options->outputs, RB_OUTPUTS)
        if (*path && !can_write(*path))
            return rb_fail(error, "cannot write %s: %s", *path, strerror(errno));
    return true;
}

/* NULL on failure. */
static FILE *open_output(const char *path, const target *place)
{
    return is_stdout(path) ? stdout : place->special ? fopen(path, "a") : open_draft(place);
}

static bool close_output(FILE *file, const target *place)
{
    bool good = !fflush(file) && !ferror(file);
    good &= file == stdout || !fclose(file);
    if (place->special || (good && !rename(place->draft, place->path)))
        return good;
    int cause = errno;
    unlink(place->draft);
    errno = cause;
    return false;
}

static bool write_file(const char *path, rb_writer *writer, const rb_result *result,
                       const rb_judgement *judgement)
{
    target place = locate(path);
    FILE *file = open_output(path, &place);
    if (file)
        writer(file, result, judgement);
    return file && close_output(file, &place);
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
        if (!path || locate(path).special || !can_write(path))
            continue;
        if (!old->marked)
            old->files[i] = fopen(path, "re");
        old->replaced[i] = true;
        write_file(path, writers[i], &nothing, &judgement);
    }
    old->marked = true;
    rb_judgement_free(&judgement);
}

static void restore(const char *path, FILE *old)
{
    target place = locate(path);
    FILE *file = old && !place.special ? open_draft(&place) : NULL;
    char block[1 << 16];
    for (size_t bytes; file && (bytes = fread(block, 1, sizeof block, old));)
        fwrite(block, 1, bytes, file);
    if (file)
        close_output(file, &place);
    else if (!old && !place.special)
        unlink(place.path);
}

void rb_release_outputs(const rb_options *options, rb_old_outputs *old, bool put_back)
{
    for (size_t i = 0; old->marked && i < RB_OUTPUTS; i++) {
        /* Monitoring must not go on showing an old pass, whatever kept this run from starting. */
        if (put_back && old->replaced[i] && !(i == RB_PROMETHEUS && old->files[i]))
            restore(options->outputs[i], old->files[i]);
        if (old->files[i])
            fclose(old->files[i]);
    }
    *old = (rb_old_outputs){0};
}

int rb_refuse(const rb_error *error)
{
    rb_say(stderr, "rdmabench: %s", error->text);
    return RB_EXIT_USAGE;
}

static bool complain(const char *path)
{
    rb_error error;
    rb_fail(&error, "cannot write %s: %s", is_stdout(path) ? "to stdout" : path, strerror(errno));
    rb_refuse(&error);
    return false;
}

/* Writes the files, then the text. It prints each failure, and then returns false. */
static bool write_outputs(const rb_options *options, const rb_result *result,
                          const rb_judgement *judgement)
{
    rb_writer *text = options->command == RB_DEVICES_COMMAND ? rb_write_devices : rb_write_text;
    bool good = true, stdout_taken = is_stdout(options->save);
    for (size_t i = 0; i < RB_OUTPUTS; i++) {
        const char *path = options->outputs[i];
        stdout_taken |= is_stdout(path);
        if (path && !write_file(path, writers[i], result, judgement))
            good = complain(path);
    }
    if (stdout_taken)
        text(stderr, result, judgement);
    else if (!write_file("-", text, result, judgement))
        good = complain("-");
    return good;
}

int rb_conclude(const rb_options *options, const rb_result *result, bool saved)
{
    rb_judgement judgement;
    rb_error error;
    if (!rb_judge(result, &judgement, &error))
        return rb_refuse(&error);
    bool written = write_outputs(options, result, &judgement);
    rb_verdict verdict = judgement.verdict;
    rb_judgement_free(&judgement);
    if (!written && options->command != RB_MEASURE_COMMAND)
        return RB_EXIT_USAGE;
    if (options->command == RB_DEVICES_COMMAND)
        return verdict == RB_FAIL ? RB_FAIL : RB_PASS;
    /* A verdict that could not be delivered is no pass. */
    return verdict == RB_PASS && !(written && saved) ? RB_INCOMPLETE : (int)verdict;
}
