/* Signals, and the timers that end a call or a process that is stuck. */
#include "rdmabench/host.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static _Atomic bool interrupted;
static const char *_Atomic last_words;
static _Atomic int last_status;

/* No SA_RESTART: a signal is meant to end the call that it meets. */
static void handle(int signal, void (*handler)(int))
{
    sigaction(signal, &(struct sigaction){.sa_handler = handler}, NULL);
}

static void on_interrupt(int signal RB_UNUSED)
{
    interrupted = true;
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

void rb_interrupt(void)
{
    interrupted = true;
}

bool rb_interrupted(void)
{
    return interrupted;
}

/* The timer repeats, in case the first signal comes between two calls. */
static void set_timer(timer_t timer, double seconds)
{
    struct itimerspec when = {.it_value = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)},
                              .it_interval = {0, 50000000}};
    timer_settime(timer, 0, &when, NULL);
}

static void on_break(int signal RB_UNUSED)
{
}

void rb_break_calls_after(double seconds)
{
    static _Thread_local timer_t timer;
    static _Thread_local bool made;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN + 1};
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    handle(event.sigev_signo, on_break);
    if (made)
        timer_delete(timer);
    made = seconds > 0 && !timer_create(CLOCK_MONOTONIC, &event, &timer);
    if (made)
        set_timer(timer, seconds);
}

static void on_watchdog(int signal RB_UNUSED)
{
    char *words = (char *)last_words;
    if (words)
        (void)!writev(STDERR_FILENO,
                      (struct iovec[]){{"rdmabench: ", 11}, {words, strlen(words)}, {"\n", 1}}, 3);
    _exit(last_status);
}

void rb_watchdog(double seconds, const char *words, int status)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static timer_t timer;
    static bool made;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN + 2};
    handle(event.sigev_signo, on_watchdog);
    pthread_mutex_lock(&lock);
    made = made || !timer_create(CLOCK_MONOTONIC, &event, &timer);
    if (made)
        set_timer(timer, seconds);
    last_words = words;
    last_status = status;
    pthread_mutex_unlock(&lock);
}

typedef struct {
    void (*work)(void *);
    max_align_t argument[];
} call;

static void *make_call(void *own)
{
    ((call *)own)->work(((call *)own)->argument);
    return NULL;
}

bool rb_call_within(double seconds, void (*work)(void *), void *argument, size_t bytes)
{
    call *own = rb_alloc(1, sizeof *own + bytes);
    own->work = work;
    memcpy(own->argument, argument, bytes);
    pthread_t thread;
    bool threaded = !pthread_create(&thread, NULL, make_call, own);
    if (!threaded)
        make_call(own);
    for (double end = rb_now_s() + seconds; threaded && pthread_tryjoin_np(thread, NULL);) {
        if (interrupted || rb_now_s() > end) {
            pthread_detach(thread);
            return false;
        }
        rb_sleep_on(-1, 0.001);
    }
    memcpy(argument, own->argument, bytes);
    free(own);
    return true;
}
