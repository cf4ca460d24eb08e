/* The log, and the list of traced objects. A program may tear down from another thread. */
#include "trace.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static FILE *file;
static int pid;
static _Atomic bool idle;
static struct traced *objects;

static void open_log(void)
{
    const char *directory = getenv("TRACE_DIR");
    char path[PATH_MAX];

    pid = getpid();
    snprintf(path, sizeof(path), "%s/%d", directory ? directory : ".", pid);
    file = fopen(path, "ae");
    if (!file)
        perror(path);
}

/* No two lines have the same time, so sorting keeps a process's order. */
static long long next_time(void)
{
    static long long last;
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    long long nanoseconds = time.tv_sec * 1000000000LL + time.tv_nsec;
    return last = nanoseconds > last ? nanoseconds : last + 1;
}

void log_line(const char *format, ...)
{
    va_list arguments;

    pthread_mutex_lock(&mutex);
    idle = false;
    if (!pid)
        open_log();
    if (file) {
        long long time = next_time();
        fprintf(file, "%lld.%09lld %d ", time / 1000000000, time % 1000000000, pid);
        va_start(arguments, format);
        vfprintf(file, format, arguments);
        va_end(arguments);
        fputc('\n', file);
    }
    pthread_mutex_unlock(&mutex);
}

void log_empty_poll(void)
{
    if (!idle)
        log_line("poll");
    idle = true;
}

void log_flush(void)
{
    if (file)
        fflush(file);
}

struct traced *traced_add(const void *object)
{
    static int count;
    struct traced *traced = calloc(1, sizeof(*traced));

    if (!traced)
        abort(); /* a partial trace could pass for a clean one */
    traced_remove(object);
    traced->object = object;
    pthread_mutex_lock(&mutex);
    traced->number = ++count;
    traced->next = objects;
    objects = traced;
    pthread_mutex_unlock(&mutex);
    return traced;
}

static struct traced **link_to(const void *object)
{
    struct traced **link = &objects;

    while (*link && (*link)->object != object)
        link = &(*link)->next;
    return link;
}

struct traced *traced_find(const void *object)
{
    pthread_mutex_lock(&mutex);
    struct traced *traced = *link_to(object);
    pthread_mutex_unlock(&mutex);
    return traced;
}

void traced_remove(const void *object)
{
    pthread_mutex_lock(&mutex);
    struct traced **link = link_to(object), *traced = *link;
    if (traced)
        *link = traced->next;
    pthread_mutex_unlock(&mutex);
    free(traced);
}

int number_of(const void *object)
{
    const struct traced *traced = traced_find(object);

    return traced ? traced->number : 0;
}

int number_of_qp(const struct ibv_context *context, uint32_t qp_num)
{
    int number = 0;

    pthread_mutex_lock(&mutex);
    for (const struct traced *traced = objects; traced && !number; traced = traced->next)
        if (qp_num && traced->qp_num == qp_num &&
            ((const struct ibv_qp *)traced->object)->context == context)
            number = traced->number;
    pthread_mutex_unlock(&mutex);
    return number;
}
