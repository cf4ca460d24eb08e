/* Writes each output beside its place and renames it, so that no reader sees half of one. */
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char path[PATH_MAX]; /* with links resolved, so that two names of one file are equal */
    char draft[PATH_MAX + 32];
    bool exists, special; /* a device or a pipe is written directly */
    mode_t mode;
} target;

bool rb_is_stdout(const char *path)
{
    return path && !strcmp(path, "-");
}

static target locate(const char *path)
{
    target place = {0};
    struct stat status;
    place.exists = !stat(path, &status);
    place.special = rb_is_stdout(path) ||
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

bool rb_can_write(const char *path)
{
    target place = locate(path);
    errno = EISDIR;
    if (rb_is_stdout(path))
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

bool rb_same_file(const char *a, const char *b)
{
    if (!a || !b || !strcmp(a, "/dev/null"))
        return false;
    return !strcmp(locate(a).path, locate(b).path);
}

int rb_refuse(const rb_error *error)
{
    rb_say(stderr, "rdmabench: %s", error->text);
    return RB_EXIT_USAGE;
}

bool rb_is_special(const char *path)
{
    return locate(path).special;
}

FILE *rb_output_open(const char *path)
{
    target place = locate(path);
    return rb_is_stdout(path) ? stdout : place.special ? fopen(path, "a") : open_draft(&place);
}

static bool finish(const char *path, FILE *file)
{
    target place = locate(path);
    bool good = !fflush(file) && !ferror(file);
    good &= file == stdout || !fclose(file);
    if (place.special || (good && !rename(place.draft, place.path)))
        return good;
    int cause = errno;
    unlink(place.draft);
    errno = cause;
    return false;
}

bool rb_output_close(const char *path, FILE *file)
{
    if (file && finish(path, file))
        return true;
    rb_error error;
    rb_fail(&error, "cannot write %s: %s", rb_is_stdout(path) ? "to stdout" : path,
            strerror(errno));
    rb_refuse(&error);
    return false;
}

void rb_output_restore(const char *path, FILE *old)
{
    FILE *file = old ? rb_output_open(path) : NULL;
    char block[1 << 16];
    for (size_t bytes; file && (bytes = fread(block, 1, sizeof block, old));)
        fwrite(block, 1, bytes, file);
    if (old)
        rb_output_close(path, file);
    else
        unlink(locate(path).path);
}
