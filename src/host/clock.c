/* Clocks, calibrating the cycle counter, and sleeping. */
#include "rdmabench/host.h"

#include <poll.h>
#include <time.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

static uint64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t rb_monotonic_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

double rb_now_s(void)
{
    return (double)rb_monotonic_ns() / 1e9;
}

uint64_t rb_date_ms(void)
{
    return read_ns(CLOCK_REALTIME) / 1000000;
}

double rb_thread_cpu_s(void)
{
    return (double)read_ns(CLOCK_THREAD_CPUTIME_ID) / 1e9;
}

bool rb_sleep_on(int fd, double seconds)
{
    seconds = fmax(seconds, 0);
    struct timespec time = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    return ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &time, NULL) > 0;
}

/* Whether the counter ticks at one rate on every core, whatever their frequencies. */
static bool counter_is_invariant(void)
{
#if defined(__x86_64__)
    const char *folder = "/sys/devices/system/clocksource/clocksource0";
    char line[128];
    if (rb_sysfs_line(line, sizeof line, "%s/current_clocksource", folder) && !strcmp(line, "tsc"))
        return true;
    /* The kernel withdraws a counter that it has seen drift. */
    unsigned a, b, c, d;
    return __get_cpuid(0x80000007, &a, &b, &c, &d) && d >> 8 & 1 &&
           rb_sysfs_line(line, sizeof line, "%s/available_clocksource", folder) &&
           strstr(line, "tsc");
#elif defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

typedef struct {
    uint64_t ticks, ns;
} instant;

/* Reads both clocks. Of several tries the quickest counts, as the thread may be preempted. */
static instant read_both(void)
{
    instant best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < 16; i++) {
        uint64_t before = rb_ticks(true), ns = rb_monotonic_ns(), span = rb_ticks(true) - before;
        if (span < tightest) {
            tightest = span;
            best = (instant){before + span / 2, ns};
        }
    }
    return best;
}

static double rate_between(instant from, instant to)
{
    return (double)(to.ticks - from.ticks) * 1e9 / (double)(to.ns - from.ns);
}

rb_clock rb_clock_open(void)
{
    if (counter_is_invariant()) {
        instant at[3];
        for (size_t i = 0; i < RB_COUNT(at); i++) {
            rb_sleep_on(-1, i ? 0.01 : 0);
            at[i] = read_both();
        }
        if (fabs(rate_between(at[0], at[1]) / rate_between(at[1], at[2]) - 1) < 1e-3)
            return (rb_clock){true, rate_between(at[0], at[2])};
    }
    return (rb_clock){false, 1e9};
}
