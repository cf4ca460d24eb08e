/* Answers `ethtool -S` in the kernel's place, from the files in a port's ethtool folder. */
#include "simnic.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

static uint64_t read_value(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");
    bool read = file && fgets(text, sizeof(text), file);

    if (file)
        fclose(file);
    return read ? strtoull(text, NULL, 10) : 0;
}

/* As the kernel does, it writes all that it has, whatever room the caller has stated. */
static bool answer(void *command, const glob_t *files)
{
    struct ethtool_sset_info *sets = command;
    struct ethtool_gstrings *names = command;
    struct ethtool_stats *values = command;

    if (sets->cmd == ETHTOOL_GSSET_INFO && sets->sset_mask == 1U << ETH_SS_STATS) {
        sets->data[0] = (uint32_t)files->gl_pathc;
    } else if (names->cmd == ETHTOOL_GSTRINGS && names->string_set == ETH_SS_STATS) {
        for (names->len = 0; names->len < files->gl_pathc; names->len++)
            snprintf((char *)names->data + (size_t)names->len * ETH_GSTRING_LEN, ETH_GSTRING_LEN,
                     "%s", strrchr(files->gl_pathv[names->len], '/') + 1);
    } else if (values->cmd == ETHTOOL_GSTATS) {
        for (values->n_stats = 0; values->n_stats < files->gl_pathc; values->n_stats++)
            values->data[values->n_stats] = read_value(files->gl_pathv[values->n_stats]);
    } else {
        return false;
    }
    return true;
}

static int ask(const struct port *port, void *command)
{
    char pattern[PATH_MAX];
    glob_t files = {0};

    snprintf(pattern, sizeof(pattern), "%s/sys/%s/ports/1/ethtool/*", self.directory, port->name);
    glob(pattern, 0, NULL, &files);
    bool known = answer(command, &files);
    globfree(&files);
    errno = EOPNOTSUPP;
    return known ? 0 : -1;
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    static _Atomic(__typeof__(ioctl) *) next;
    va_list arguments;

    va_start(arguments, request);
    struct ifreq *argument = va_arg(arguments, void *);
    va_end(arguments);
    const struct port *port =
        fabric && request == SIOCETHTOOL ? port_of_netdev(argument->ifr_name) : NULL;
    if (port)
        return ask(port, argument->ifr_data);
    if (!next)
        next = (__typeof__(ioctl) *)dlsym(RTLD_NEXT, "ioctl");
    return next(fd, request, argument);
}
