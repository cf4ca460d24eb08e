#include "rdmabench/host.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

typedef struct {
    timer_t id;
    bool made;
} timer;

static volatile sig_atomic_t interrupted;
static char last_words[400];
static int last_status;

/* No SA_RESTART: a signal is meant to end the call that it meets. */
static void handle(int signal, void (*handler)(int))
{
    sigaction(signal, &(struct sigaction){.sa_handler = handler}, NULL);
}

static void on_interrupt(int signal)
{
    (void)signal;
    interrupted = 1;
}

void rb_catch_signals(void)
{
    handle(SIGINT, on_interrupt);
    handle(SIGTERM, on_interrupt);
    handle(SIGHUP, on_interrupt);
    /* A closed pipe or a size limit is then a failed write, which is reported. */
    handle(SIGPIPE, SIG_IGN);
    handle(SIGXFSZ, SIG_IGN);
}

bool rb_interrupted(void)
{
    return interrupted;
}

/* It repeats, in case the first signal comes between two calls. */
static void set_timer(timer *clock, struct sigevent event, void (*handler)(int), double seconds)
{
    if (!clock->made) {
        handle(event.sigev_signo, handler);
        clock->made = !timer_create(CLOCK_MONOTONIC, &event, &clock->id);
    }
    struct itimerspec when = {.it_value = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)},
                              .it_interval = {0, 50000000}};
    if (clock->made)
        timer_settime(clock->id, 0, &when, NULL);
}

static void on_break(int signal)
{
    (void)signal;
}

void rb_break_calls_after(double seconds)
{
    static timer clock;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN + 1};
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    set_timer(&clock, event, on_break, seconds);
}

static void on_watchdog(int signal)
{
    (void)signal;
    (void)!write(STDERR_FILENO, last_words, strlen(last_words));
    _exit(last_status);
}

void rb_watchdog(double seconds, const char *words, int status)
{
    static timer clock;
    set_timer(&clock, (struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN + 2},
              on_watchdog, seconds);
    last_words[0] = '\0';
    if (words)
        RB_SET(last_words, "rdmabench: %s\n", words);
    last_status = status;
}
