/* What the device leaves for tests to read: broken rules, statistics and the ports' counters. */
#include "simnic.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_VALUES = 16,
    MAX_REPORTS = 20
};

static uint64_t made[RESOURCES], peak[RESOURCES];
static _Atomic uint64_t violations;
static struct {
    int count;
    uint32_t values[MAX_VALUES];
} used[USAGES];

/* The stream's buffer holds a whole line, so lines of different processes do not mix. */
static FILE *append_to(const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", self.directory, name);
    return fopen(path, "ae");
}

int violation(const char *rule, const char *format, ...)
{
    va_list arguments;
    FILE *file = ++violations <= MAX_REPORTS ? append_to("violations") : NULL;

    if (file) {
        fprintf(file, "%s: %s pid %d: ", rule, self.host, self.pid);
        va_start(arguments, format);
        vfprintf(file, format, arguments);
        va_end(arguments);
        fputc('\n', file);
        fclose(file);
    }
    return errno = EINVAL;
}

void account(enum resource resource, int64_t change)
{
    pthread_mutex_lock(&self.mutex);
    self.live[resource] += (uint64_t)change;
    made[resource] += change > 0 ? (uint64_t)change : 0;
    if (self.live[resource] > peak[resource])
        peak[resource] = self.live[resource];
    pthread_mutex_unlock(&self.mutex);
}

void note_usage(enum usage usage, uint32_t value)
{
    int at = 0;

    pthread_mutex_lock(&self.mutex);
    while (at < used[usage].count && used[usage].values[at] != value)
        at++;
    if (at == used[usage].count && at < MAX_VALUES)
        used[usage].values[used[usage].count++] = value;
    pthread_mutex_unlock(&self.mutex);
}

/* InfiniBand's error counters are narrow, and stick at their largest value. */
static uint64_t counter_limit(const char *name)
{
    if (strncmp(name, "counters/", 9) != 0 || strstr(name, "xmit_wait"))
        return UINT32_MAX;
    if (strstr(name, "integrity") || strstr(name, "overrun"))
        return 15;
    return strstr(name, "/link_") ? UINT8_MAX : UINT16_MAX;
}

void bump_counter(int port, const char *name, uint64_t by)
{
    char path[PATH_MAX], text[128] = "";

    snprintf(path, sizeof(path), "%s/sys/%s/ports/1/%s", self.directory, fabric->ports[port].name,
             name);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    if (lockf(fd, F_LOCK, 0) == 0 && pread(fd, text, sizeof(text) - 1, 0) > 0) {
        const char *number = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text; /* AER's total */
        uint64_t value = strtoull(number, NULL, 10), limit = counter_limit(name);
        /* The text only grows, so one write replaces it. */
        if (value < limit && lseek(fd, number - text, SEEK_SET) >= 0)
            dprintf(fd, "%" PRIu64 "\n", by < limit - value ? value + by : limit);
    }
    close(fd);
}

void write_statistics(void)
{
    static const char *const resources[] = {"qps", "cqs", "mrs", "pinned", "others"};
    static const char *const usages[] = {"sl",   "tclass",    "flow_label", "mr_flags",
                                         "pkey", "gid_index", "mtu"};
    uint64_t messages = 0, dropped = 0;
    unsigned in_members = 0, out_members = 0;

    FILE *file = append_to("stats");
    if (!file)
        return;
    pthread_mutex_lock(&self.mutex);
    for (const struct engine *engine = self.engines; engine; engine = engine->next) {
        messages += engine->messages;
        dropped += engine->dropped;
        in_members |= engine->members[0];
        out_members |= engine->members[1];
    }
    fprintf(file, "host=%s pid=%d messages=%" PRIu64 " dropped=%" PRIu64 " violations=%" PRIu64,
            self.host, self.pid, messages, dropped, violations);
    fprintf(file, " out_members=%d in_members=%d", __builtin_popcount(out_members),
            __builtin_popcount(in_members));
    for (int i = 0; i < RESOURCES; i++)
        fprintf(file, " peak_%s=%" PRIu64 " leaked_%s=%" PRIu64, resources[i], peak[i],
                resources[i], self.live[i]);
    for (int i = 0; i < USAGES; i++) {
        fprintf(file, " %s=", usages[i]);
        for (int v = 0; v < used[i].count; v++)
            fprintf(file, i == USED_MR_FLAGS || i == USED_PKEY ? "%s0x%x" : "%s%u", v ? "," : "",
                    used[i].values[v]);
    }
    fprintf(file, " made_qps=%" PRIu64 "\n", made[LIVE_QPS]);
    fclose(file);
    pthread_mutex_unlock(&self.mutex);
}

__attribute__((destructor)) static void leave_fabric(void)
{
    if (!fabric || getpid() != self.pid)
        return;
    for (const struct engine *engine = self.engines; engine; engine = engine->next)
        for (size_t i = 0; self.live[LIVE_QPS] && i < SLOTS; i++)
            if (engine->qps[i])
                fabric->qps[i].qpn = 0;
    write_statistics();
}
