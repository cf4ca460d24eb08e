/* Time, and the signals that end a wait. */
#ifndef RDMABENCH_CLOCK_H
#define RDMABENCH_CLOCK_H

#include "rdmabench/base.h"

typedef struct {
    bool cycles; /* the processor's counter; else the monotonic clock */
    double ticks_per_s;
} rb_clock;

/* Takes about 20 ms, to calibrate. */
rb_clock rb_clock_open(void);
uint64_t rb_monotonic_ns(void);

RB_INLINE uint64_t rb_ticks(bool cycles)
{
    if (!cycles)
        return rb_monotonic_ns();
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return rb_monotonic_ns();
#endif
}

double rb_now_s(void); /* monotonic */
uint64_t rb_date_ms(void);
double rb_thread_cpu_s(void);
/* Sleeps until `fd` can be read (true), a signal comes or the time is up. `fd` may be -1. */
bool rb_sleep_on(int fd, double seconds);

/* From here on, SIGINT, SIGTERM and SIGHUP only set this flag. */
void rb_catch_signals(void);
bool rb_interrupted(void);

/* After `seconds`, blocking system calls of this thread fail with EINTR. Zero turns that off. */
void rb_break_calls_after(double seconds);

/*
 * The last resort against a call that never returns: unless this is called again within
 * `seconds`, the process prints `words`, if any, and exits with `status`. Zero turns it off.
 */
void rb_watchdog(double seconds, const char *words, int status);

#endif
