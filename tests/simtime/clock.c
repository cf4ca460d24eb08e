/* In place of src/host/clock.c. */
#include "simtime.h"

#include <time.h>

static const uint64_t START_MS = 1700000000000;
static double stopped_s, stopped_at_s, spent_s, waited_s;
static int stops;

static double real_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void clock_stop(void)
{
    stopped_at_s = stops++ ? stopped_at_s : real_s();
}

void clock_start(void)
{
    stopped_s += --stops ? 0 : real_s() - stopped_at_s;
}

void clock_spend(double seconds)
{
    spent_s += seconds;
}

double clock_busy_s(void)
{
    return (stops ? stopped_at_s : real_s()) - stopped_s + spent_s;
}

double rb_now_s(void)
{
    return clock_busy_s() + waited_s;
}

void clock_wait_until(double at_s)
{
    waited_s += fmax(0, at_s - rb_now_s());
}

uint64_t rb_monotonic_ns(void)
{
    return (uint64_t)(rb_now_s() * 1e9);
}

uint64_t rb_date_ms(void)
{
    return START_MS + (uint64_t)(rb_now_s() * 1e3);
}

rb_clock rb_clock_open(void)
{
    return (rb_clock){false, 1e9};
}

double rb_thread_cpu_s(void)
{
    return clock_busy_s();
}

/* A rank with a core of its own polls, so it sees a packet as soon as that has come. */
bool rb_sleep_on(int fd RB_UNUSED, double seconds)
{
    double now = rb_now_s(), next = next_packet_at_s();
    clock_wait_until(isfinite(next) ? fmin(next, now + 0.1) : now + seconds);
    return false;
}
