/* A port's counters of errors, from sysfs. */
#include "rdmabench/host.h"

#include <dirent.h>
#include <limits.h>

/*
 * Drivers name their counters freely. Congestion and traffic counters move on healthy links, and
 * so do those of failed completions, which count the receives that closing a connection flushes.
 */
static bool counts_errors(const char *name)
{
    static const char *const signs[] = {"err",     "discard",  "drop",          "downed",
                                        "retry",   "retrans",  "out_of_seq",    "out_of_buffer",
                                        "timeout", "timedout", "duplicate_req", "crc"};
    for (size_t i = 0; i < RB_COUNT(signs); i++)
        if (strcasestr(name, signs[i]) && !strstr(name, "deferred") && !strstr(name, "cqe_"))
            return true;
    return false;
}

/* InfiniBand's port counters stop at the top of their few bits. */
static bool is_full(const rb_counter *counter)
{
    static const struct {
        const char *name;
        uint64_t top;
    } narrow[] = {{"link_error_recovery", 0xff},         {"link_downed", 0xff},
                  {"port_xmit_constraint_errors", 0xff}, {"port_rcv_constraint_errors", 0xff},
                  {"local_link_integrity_errors", 0xf},  {"excessive_buffer_overrun_errors", 0xf}};
    for (size_t i = 0; i < RB_COUNT(narrow); i++)
        if (!strcmp(counter->name, narrow[i].name))
            return counter->value == narrow[i].top;
    return counter->value == 0xffff || counter->value == 0xffffffff;
}

size_t rb_sysfs_counters(const char *device_path, uint32_t port, rb_counter **counters)
{
    size_t count = 0;
    *counters = NULL;
    for (int standard = 1; standard >= 0; standard--) {
        char path[PATH_MAX], line[32];
        RB_SET(path, "%s/ports/%u/%s", device_path, port, standard ? "counters" : "hw_counters");
        DIR *folder = opendir(path);
        if (!folder)
            continue;
        for (struct dirent *entry; (entry = readdir(folder));) {
            rb_counter counter = {0};
            if (!counts_errors(entry->d_name) ||
                !rb_sysfs_line(line, sizeof line, "%s/%s", path, entry->d_name) ||
                !rb_parse_count(line, &counter.value))
                continue;
            RB_SET(counter.name, "%s", entry->d_name);
            counter.full = standard && is_full(&counter);
            *RB_APPEND(*counters, count) = counter;
        }
        closedir(folder);
    }
    return count;
}
