/* Writes files and relative links below the current directory. */
#include "simfab.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct folder folder_at(const char *format, ...)
{
    struct folder folder;
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(folder.path, sizeof(folder.path), format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof(folder.path))
        refuse("a path is too long: %s", folder.path);
    return folder;
}

/* Those above the path's last name. */
static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
}

void put_bytes(const struct folder *folder, const char *name, const void *bytes, size_t size)
{
    struct folder at = folder_at("%s/%s", folder->path, name);
    FILE *file = fopen(at.path, "w");

    if (!file) {
        make_folders(at.path);
        file = fopen(at.path, "w");
    }
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        refuse("cannot write %s: %s", at.path, strerror(errno));
}

void put(const struct folder *folder, const char *name, const char *format, ...)
{
    char line[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof(line) - 1, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length] = '\n';
    put_bytes(folder, name, line, length + 1);
}

/* As the kernel does, it climbs to the folder that holds both, and names the target from there. */
void put_link(const struct folder *folder, const char *name, const struct folder *target)
{
    struct folder at = folder_at("%s/%s", folder->path, name), way = {""};
    struct folder inside = folder_at("%s/", target->path);
    size_t shared = 0;

    for (size_t i = 0; at.path[i] && at.path[i] == target->path[i]; i++)
        if (at.path[i] == '/')
            shared = i + 1;
    for (const char *slash = at.path + shared; (slash = strchr(slash + 1, '/'));)
        way = folder_at("%s../", way.path);
    way = folder_at("%s%s", way.path, target->path + shared);
    if (access(inside.path, F_OK) != 0)
        make_folders(inside.path);
    if (access(folder->path, F_OK) != 0)
        make_folders(at.path);
    if (symlink(way.path, at.path) != 0 && errno != EEXIST)
        refuse("cannot link %s: %s", at.path, strerror(errno));
}
