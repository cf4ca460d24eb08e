/* A process's hold on the fabric: the mapping, the clock, the locks and the tables of handles. */
#include "simnic.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

struct fabric *fabric;
struct process self = {.mutex = PTHREAD_MUTEX_INITIALIZER};
_Thread_local struct engine *held;
static int64_t origin;

static int64_t monotonic(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

double now(void)
{
    return (double)(monotonic() - origin);
}

/* SplitMix64, seeded by the fabric and the host. */
double random_share(void)
{
    held->random += 0x9e3779b97f4a7c15;
    return (double)(mix(held->random) >> 11) * 0x1p-53;
}

static struct fabric *map_state(void)
{
    char path[PATH_MAX];
    struct fabric *state = MAP_FAILED;

    snprintf(path, sizeof(path), "%s/state", self.directory);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    if (lseek(fd, 0, SEEK_END) == sizeof(*state))
        state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (state == MAP_FAILED)
        return NULL;
    madvise(state, sizeof(*state), MADV_DONTDUMP);
    return state;
}

static void attach_once(void)
{
    int64_t unset = 0;

    self.directory = getenv("SIMNIC_DIR");
    self.host = getenv("SIMNIC_HOST");
    if (!self.directory || !self.host || !(fabric = map_state())) {
        fputs("simnic: no fabric; start the program with simrun\n", stderr);
        return;
    }
    self.pid = getpid();
    atomic_compare_exchange_strong(&fabric->origin, &unset, monotonic());
    origin = fabric->origin;
}

bool attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, attach_once);
    prctl(PR_SET_TIMERSLACK, 50000UL); /* the usual value, which simrun raises for MPI_Init */
    return fabric != NULL;
}

static struct engine *new_engine(void)
{
    struct engine *engine =
        mmap(NULL, sizeof(*engine), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (engine == MAP_FAILED)
        return NULL;
    pthread_mutex_init(&engine->mutex, NULL);
    engine->timer = -1;
    engine->alarm_at = engine->watch_at = NEVER;
    engine->random = fabric->seed;
    for (const char *c = self.host; *c; c++)
        engine->random = engine->random * 131 + (unsigned char)*c;
    engine->next = self.engines;
    self.engines = engine;
    return engine;
}

bool engine_assign(struct context *context)
{
    pthread_mutex_lock(&self.mutex);
    struct engine *engine = self.engines;
    while (engine && engine->taken)
        engine = engine->next;
    context->engine = engine ? engine : new_engine();
    if (context->engine) {
        context->engine->taken = true;
        self.open_contexts++;
    }
    pthread_mutex_unlock(&self.mutex);
    return context->engine != NULL;
}

/* Objects that the program has left behind keep their engine. */
void engine_release(struct context *context)
{
    context->engine->context = NULL;
    pthread_mutex_lock(&self.mutex);
    context->engine->taken = context->objects > 0;
    bool last = --self.open_contexts == 0;
    pthread_mutex_unlock(&self.mutex);
    if (last) /* mpirun kills the other ranks as soon as one exits with a failure */
        write_statistics();
}

static bool stopped_or_dead(int pid)
{
    char text[512];

    snprintf(text, sizeof(text), "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT;
    ssize_t length = read(fd, text, sizeof(text) - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return !name_end || strchr("TZX", name_end[2]);
}

/* Tests freeze and kill ranks, so the lock is taken from a holder that cannot give it back. */
void fabric_lock(void)
{
    for (unsigned tries = 1;; tries++) {
        int holder = atomic_load_explicit(&fabric->lock, memory_order_relaxed);

        if ((holder == 0 || (tries % 1024 == 0 && stopped_or_dead(holder))) &&
            atomic_compare_exchange_strong(&fabric->lock, &holder, self.pid))
            return;
        if (tries > 900)
            usleep(50);
        else if (tries > 880)
            sched_yield();
    }
}

void fabric_unlock(void)
{
    int holder = self.pid;

    atomic_compare_exchange_strong(&fabric->lock, &holder, 0);
}

/* Handles fit a QP number's 24 bits, and a slot's next handle differs from its last. */
uint32_t handle_take(enum table table)
{
    struct slots *slots = &fabric->slots[table];
    uint32_t handle = 0;

    fabric_lock();
    if (slots->free_count > 0 || slots->fresh < SLOTS) {
        uint32_t slot = slots->free_count ? slots->free[--slots->free_count] : slots->fresh++;
        slots->generation[slot] = slots->generation[slot] % ((1 << (24 - SLOT_BITS)) - 2) + 1;
        handle = slots->generation[slot] << SLOT_BITS | slot;
    }
    fabric_unlock();
    return handle;
}

void handle_release(enum table table, uint32_t handle)
{
    struct slots *slots = &fabric->slots[table];

    fabric_lock();
    slots->free[slots->free_count++] = slot_of(handle);
    fabric_unlock();
}

int begin_call(struct ibv_context *context)
{
    engine_lock(engine_of(context));
    fault_count_call(context_of(context));
    return 0;
}

void await_firmware(double ns)
{
    if (ns > 0)
        nanosleep(&(struct timespec){(time_t)(ns / 1e9), (long)((int64_t)ns % 1000000000)}, NULL);
}

void end_call(const int *unused)
{
    int error = errno;

    (void)unused;
    pthread_mutex_unlock(&held->mutex);
    errno = error;
}
