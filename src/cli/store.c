/* Opens the result file of a run, new or resumed, and keeps it up to date. */
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool open_dated(rb_store *store, uint64_t started_ms, rb_error *error)
{
    char date[32], name[64];
    struct tm local;
    strftime(date, sizeof date, "%Y%m%d-%H%M%S",
             localtime_r(&(time_t){(time_t)(started_ms / 1000)}, &local));
    for (int copy = 1; store->fd < 0; copy++) {
        RB_SET(name, copy == 1 ? "rdmabench-%s.jsonl" : "rdmabench-%s-%d.jsonl", date, copy);
        store->fd = create(name);
        if (store->fd < 0 && errno != EEXIST)
            return rb_fail(
                error, "cannot write %s in the current folder: %s; name a place with --save FILE",
                name, strerror(errno));
    }
    store->path = rb_strdup(name);
    return true;
}

/* Where the file system has locks, two runs never write one file. */
static bool lock(const rb_store *store, rb_error *error)
{
    return !flock(store->fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK ||
           rb_fail(error, "another run is writing %s", store->path);
}

static bool open_named(rb_store *store, const rb_options *options, rb_error *error)
{
    const char *path = options->save;
    struct stat status;
    store->path = rb_strdup(path);
    store->fd = strcmp(path, "-") ? create(path) : dup(STDOUT_FILENO);
    if (store->fd >= 0)
        return !strcmp(path, "-") || lock(store, error);
    if (errno == EEXIST && !stat(path, &status)) {
        bool regular = S_ISREG(status.st_mode);
        if (regular && !options->force)
            return rb_fail(
                error,
                "%s exists; choose another name, replace it with --force, or go on with --resume",
                path);
        store->fd = open(path, O_WRONLY | O_CLOEXEC);
        if (store->fd >= 0 && regular && !lock(store, error))
            return false;
        if (store->fd >= 0 && (!regular || !ftruncate(store->fd, 0)))
            return true;
    }
    return rb_fail(error, "cannot write %s: %s", path, strerror(errno));
}

static bool open_resumed(rb_store *store, const char *path, rb_result *result, rb_error *error)
{
    store->path = rb_strdup(path);
    store->fd = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
    if (store->fd < 0)
        return rb_fail(error, "cannot resume %s: %s", path, strerror(errno));
    rb_result old = {0};
    uint64_t whole_bytes;
    if (!lock(store, error) || !rb_load_result(path, &old, &whole_bytes, error))
        return false;
    /* A record that was cut short goes, so that the next one starts on a line of its own. */
    bool good =
        rb_check_resumable(&old, result, error) &&
        (!ftruncate(store->fd, (off_t)whole_bytes) || rb_fail(error, "%s", strerror(errno)));
    if (!good) {
        rb_result_free(&old);
        return rb_fail(error, "cannot resume %s: %s", path, error->text);
    }
    rb_result fresh = *result;
    *result = old;
    result->ending = RB_CUT_SHORT;
    for (uint32_t i = 0; i < RB_MIN(fresh.cluster.host_count, old.cluster.host_count); i++)
        result->cluster.hosts[i].outsider = fresh.cluster.hosts[i].outsider;
    store->saver = rb_saver_new(store->fd, store->path, result, true);
    bool moved = false;
    for (uint32_t i = 0; i < fresh.cluster.worker_count; i++) {
        rb_endpoint now = rb_endpoint_at(&fresh.cluster, i);
        moved |= rb_place_worker(&result->cluster, i, &now);
        if (rb_port_of(&result->cluster, i)->info.active && !now.found.port.active)
            rb_result_note_once(
                result,
                &(rb_note){RB_NOTE_FLAP, rb_port_of(&result->cluster, i)->worker, fresh.started_ms,
                           .text = "it was no longer active when the run was resumed"});
    }
    if (moved)
        rb_saver_add_placements(store->saver);
    RB_EACH (const rb_note, note, fresh.notes, fresh.note_count)
        if (note->endpoint == RB_NONE || note->endpoint < result->cluster.worker_count)
            rb_result_note_once(result, note);
    rb_result_free(&fresh);
    return true;
}

/* What is written there cannot be taken back, so it gets nothing until the probes are done. */
static bool is_stream(const rb_store *store)
{
    return !strcmp(store->path, "-") || lseek(store->fd, 0, SEEK_CUR) < 0;
}

bool rb_store_open(rb_store *store, const rb_options *options, rb_result *result, rb_error *error)
{
    *store = (rb_store){.fd = -1};
    if (!options->resume && !options->save &&
        (options->command == RB_CHECK_COMMAND ||
         (options->tests.named_count && options->passes.soak_s <= 0)))
        return true;
    if (!(options->resume ? open_resumed(store, options->resume, result, error)
          : options->save ? open_named(store, options, error)
                          : open_dated(store, result->started_ms, error)))
        return false;
    if (!options->resume)
        store->saver = rb_saver_new(store->fd, store->path, result, false);
    return is_stream(store) || rb_saver_update(store->saver, error);
}

void rb_store_pause(rb_store *store)
{
    rb_saver_free(store->saver);
    store->saver = NULL;
}

bool rb_store_restart(rb_store *store, const rb_result *result, rb_error *error)
{
    if (store->fd < 0)
        return true;
    rb_store_pause(store);
    /* A device, such as /dev/null, cannot be truncated and need not be. */
    if (!is_stream(store) &&
        (lseek(store->fd, 0, SEEK_SET) || (ftruncate(store->fd, 0) && errno != EINVAL)))
        return rb_fail(error, "cannot write %s: %s", store->path, strerror(errno));
    store->saver = rb_saver_new(store->fd, store->path, result, false);
    return rb_saver_update(store->saver, error);
}

bool rb_store_close(rb_store *store, rb_result *result, rb_error *error)
{
    bool told = rb_saver_has_failed(store->saver),
         good = told || rb_saver_update(store->saver, error);
    uint64_t stamp = store->saver && good && !told ? rb_file_stamp(store->fd) : 0;
    /* A network file system may report a full disk only now. */
    if (store->fd >= 0 && close(store->fd) && good)
        good = rb_fail(error, "cannot write %s: %s", store->path, strerror(errno));
    if (stamp && good && strcmp(store->path, "-") != 0) {
        fprintf(stderr, "rdmabench: saved the result in %s\n", store->path);
        free(result->file);
        result->file = rb_strdup(store->path);
        result->file_stamp = stamp;
    }
    rb_saver_free(store->saver);
    free(store->path);
    return good;
}
