/*
 * GPUs whose memory is a memory file. Its addresses are reserved and never mapped, so the CPU
 * faults on them. The file's name tells the simulated device whose memory it is, and where.
 */
#include "stand_in.h"

#include <ctype.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_GPUS = 64,
    MAX_ALLOCATIONS = 1024,
    MISALIGNMENT = 512 /* the vendors promise no more */
};

#define CAPACITY (80ULL << 30)

static struct gpu {
    char vendor[16], pci[16], state[16], dmabuf[16];
} gpus[MAX_GPUS];
static int listed = -1;

static struct allocation {
    char *reserved, *bytes;
    size_t size;
    int fd, gpu;
} allocations[MAX_ALLOCATIONS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

struct pending {
    struct pending *next;
    char *to;
    size_t size;
    char bytes[];
};

static _Thread_local int current = -1;
static _Thread_local struct pending *first_pending, *last_pending;

static void trace(const char *call)
{
    const char *path = getenv("STAND_IN_TRACE");
    FILE *file = path ? fopen(path, "ae") : NULL;

    if (file) {
        fprintf(file, "%s\n", call);
        fclose(file);
    }
}

static bool is(int number, const char *state)
{
    return strcmp(gpus[number].state, state) == 0;
}

static int read_gpus(const char *vendor, struct gpu *all)
{
    const char *path = getenv("STAND_IN_GPUS");
    FILE *file = path ? fopen(path, "re") : NULL;
    int count = 0;

    if (!file)
        return 0;
    for (struct gpu *gpu = all; count < MAX_GPUS && fscanf(file, "%15s %15s %15s %15s", gpu->vendor,
                                                           gpu->pci, gpu->state, gpu->dmabuf) == 4;
         gpu = all + count)
        count += strcmp(gpu->vendor, vendor) == 0 && strcmp(gpu->state, "unlisted") != 0;
    fclose(file);
    return count;
}

enum outcome gpu_start(const char *vendor, const char *visible)
{
    struct gpu all[MAX_GPUS];
    int count = read_gpus(vendor, all);

    trace(__func__);
    for (int i = 0; i < count; i++)
        if (strcmp(all[i].state, "lost") == 0)
            return GPU_FAULT;
    listed = visible ? 0 : count;
    memcpy(gpus, all, (size_t)count * sizeof(*all));
    /* The list ends at its first wrong entry. */
    for (char *end; visible && isdigit((unsigned char)*visible) && listed < MAX_GPUS;
         visible = end + (*end == ',')) {
        long number = strtol(visible, &end, 10);

        if (number >= count)
            break;
        gpus[listed++] = all[number];
    }
    return listed ? DONE : NO_GPU;
}

enum outcome gpu_count(int *count)
{
    *count = listed;
    return listed < 0 ? NOT_STARTED : DONE;
}

enum outcome gpu_address(int number, char *text, int size)
{
    if (number < 0 || number >= listed)
        return listed < 0 ? NOT_STARTED : NO_SUCH_GPU;
    snprintf(text, (size_t)size, "%s", gpus[number].pci);
    return DONE;
}

enum outcome gpu_enter(int number)
{
    trace(__func__);
    if (number >= listed)
        return listed < 0 ? NOT_STARTED : NO_SUCH_GPU;
    if (number >= 0 && is(number, "broken"))
        return GPU_FAULT;
    while (number >= 0 && is(number, "stuck"))
        pause();
    current = number;
    return DONE;
}

enum outcome gpu_allocate(void **memory, size_t bytes)
{
    struct allocation own = {.size = bytes + MISALIGNMENT, .gpu = current};
    struct allocation *slot = allocations;
    char name[96];

    trace(__func__);
    if (current < 0 || is(current, "busy") || bytes > CAPACITY)
        return current < 0 ? NO_CONTEXT : NO_MEMORY;
    own.reserved = mmap(NULL, own.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    snprintf(name, sizeof(name), "gpu %s %p", gpus[current].pci, (void *)own.reserved);
    own.fd = memfd_create(name, MFD_CLOEXEC);
    if (own.reserved == MAP_FAILED || own.fd < 0 || ftruncate(own.fd, (off_t)own.size) != 0)
        abort();
    own.bytes = mmap(NULL, own.size, PROT_READ | PROT_WRITE, MAP_SHARED, own.fd, 0);
    if (own.bytes == MAP_FAILED)
        abort();
    memset(own.bytes, 0xa5, own.size); /* an earlier job's */
    pthread_mutex_lock(&mutex);
    while (slot->reserved)
        if (++slot == allocations + MAX_ALLOCATIONS)
            abort();
    *slot = own;
    pthread_mutex_unlock(&mutex);
    *memory = own.reserved + MISALIGNMENT;
    return DONE;
}

/* Only on the thread's own GPU. */
static struct allocation *find(const void *memory, size_t bytes)
{
    struct allocation *found = NULL;

    pthread_mutex_lock(&mutex);
    for (struct allocation *own = allocations; own < allocations + MAX_ALLOCATIONS && !found; own++)
        if (own->reserved && own->gpu == current &&
            (const char *)memory >= own->reserved + MISALIGNMENT &&
            (const char *)memory + bytes <= own->reserved + own->size)
            found = own;
    pthread_mutex_unlock(&mutex);
    return found;
}

static char *bytes_at(const void *memory, size_t bytes)
{
    const struct allocation *own = find(memory, bytes);

    return own ? own->bytes + ((const char *)memory - own->reserved) : NULL;
}

enum outcome gpu_synchronize(void)
{
    trace(__func__);
    for (struct pending *done; (done = first_pending); free(done)) {
        memcpy(done->to, done->bytes, done->size);
        first_pending = done->next;
    }
    return current < 0 ? NO_CONTEXT : DONE;
}

enum outcome gpu_free(void *memory)
{
    struct allocation *own = find(memory, 0);

    gpu_synchronize();
    /* No caller looks at this result, so a wrong call must show in another way. */
    if (!own || memory != own->reserved + MISALIGNMENT)
        abort();
    pthread_mutex_lock(&mutex);
    munmap(own->bytes, own->size);
    munmap(own->reserved, own->size);
    close(own->fd);
    own->reserved = NULL;
    pthread_mutex_unlock(&mutex);
    return DONE;
}

static enum outcome stage(void *memory, const void *from, int value, size_t bytes)
{
    char *to = bytes_at(memory, bytes);
    struct pending *work = to ? malloc(sizeof(*work) + bytes) : NULL;

    trace(__func__);
    if (!work)
        return current < 0 ? NO_CONTEXT : BAD_VALUE;
    *work = (struct pending){NULL, to, bytes};
    if (from)
        memcpy(work->bytes, from, bytes);
    else
        memset(work->bytes, value, bytes);
    *(first_pending ? &last_pending->next : &first_pending) = work;
    last_pending = work;
    return DONE;
}

enum outcome gpu_set(void *memory, int value, size_t bytes)
{
    return stage(memory, NULL, value, bytes);
}

enum outcome gpu_copy_in(void *to, const void *from, size_t bytes)
{
    return stage(to, from, 0, bytes);
}

enum outcome gpu_copy_out(void *to, const void *from, size_t bytes)
{
    const char *source = bytes_at(from, bytes);
    enum outcome outcome = gpu_synchronize();

    if (outcome != DONE || !source)
        return outcome != DONE ? outcome : BAD_VALUE;
    memcpy(to, source, bytes);
    if (is(current, "garbles"))
        ((char *)to)[bytes / 2] ^= 1;
    return DONE;
}

/* The descriptor's position is where the dma-buf begins. */
enum outcome gpu_export(const void *memory, size_t bytes, int *fd, uint64_t *offset)
{
    const struct allocation *own = find(memory, bytes);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char path[32];

    trace(__func__);
    if (!own || (!offset && ((uintptr_t)memory % page || bytes % page)))
        return BAD_VALUE;
    if (strcmp(gpus[current].dmabuf, "yes") != 0)
        return UNSUPPORTED;
    snprintf(path, sizeof(path), "/proc/self/fd/%d", own->fd);
    *fd = open(path, O_RDWR | O_CLOEXEC);
    if (offset)
        *offset = (uint64_t)((const char *)memory - own->reserved);
    else
        lseek(*fd, (const char *)memory - own->reserved, SEEK_SET);
    return *fd < 0 ? NO_MEMORY : DONE;
}
