/* Reading the files, links and folders of sysfs. */
#include "sysfs.h"

bool rb_sysfs_line(char *line, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    RB_WITH_ARGUMENTS(vsnprintf(path, sizeof path, format, arguments));
    FILE *file = fopen(path, "r");
    bool read = file && fgets(line, (int)size, file);
    if (file)
        fclose(file);
    line[read ? strcspn(line, "\n") : 0] = '\0';
    return read;
}

double rb_sysfs_number(const char *folder, const char *name, double absent)
{
    char line[64];
    return rb_sysfs_line(line, sizeof line, "%s/%s", folder, name) ? strtod(line, NULL) : absent;
}

bool rb_sysfs_follow(char target[PATH_MAX], const char *folder, const char *link)
{
    char path[PATH_MAX];
    RB_SET(path, "%s/%s", folder, link);
    return realpath(path, target);
}

glob_t rb_sysfs_glob(const char *format, ...)
{
    char pattern[PATH_MAX];
    glob_t found = {0};
    RB_WITH_ARGUMENTS(vsnprintf(pattern, sizeof pattern, format, arguments));
    glob(pattern, 0, NULL, &found);
    return found;
}
