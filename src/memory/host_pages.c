/* The host's own memory, in ordinary pages or in huge pages from the reserved pool. */
#include "rdmabench/memory.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

/* A field of a file like /proc/meminfo, in bytes; 0 if absent. */
static size_t kib_field(const char *path, const char *name)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    size_t kib = 0;
    for (char line[256]; !kib && fgets(line, sizeof line, file);)
        if (!strncmp(line, name, strlen(name)))
            kib = strtoul(line + strlen(name), NULL, 10);
    fclose(file);
    return kib << 10;
}

static char *map(size_t bytes, int flags)
{
    char *start =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static char *map_aligned(size_t bytes, size_t alignment)
{
    char *raw = map(bytes + alignment, 0);
    if (!raw)
        return NULL;
    size_t head = rb_round_up((size_t)raw, alignment) - (size_t)raw;
    if (head)
        munmap(raw, head);
    munmap(raw + head + bytes, alignment - head);
    return raw + head;
}

/* Places the pages by touching them, on the node that was asked for if the cgroup allows. */
static void place(rb_buffer *buffer, const rb_machine *machine, int32_t node, bool transparent)
{
    /* The kernel counts huge pages for the whole process, so the workers take turns. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const char *path = "/proc/self/smaps_rollup", *field = "AnonHugePages:";
    pthread_mutex_lock(&lock);
    size_t before = transparent ? kib_field(path, field) : 0;
    rb_machine_bind_memory(machine, buffer->start, buffer->bytes, node);
    for (size_t offset = 0; offset < buffer->bytes; offset += 4096)
        ((volatile char *)buffer->start)[offset] = 0;
    buffer->huge |= transparent && kib_field(path, field) >= before + buffer->bytes;
    pthread_mutex_unlock(&lock);
}

static bool allocate_pages(rb_buffer *buffer, const rb_machine *machine,
                           const rb_memory_options *options, rb_error *error)
{
    /* Small streams fit a few pages, and should not need megabytes of locked memory. */
    bool large = buffer->streamed && buffer->bytes >= 1 << 20;
    size_t page = RB_MAX(large ? (size_t)2 << 20 : 0, (size_t)sysconf(_SC_PAGESIZE));
    size_t bytes = buffer->bytes = rb_round_up(buffer->bytes, page);
    size_t available = kib_field("/proc/meminfo", "MemAvailable:");
    if (available && bytes > available)
        return rb_fail(error, "the buffers need %zu MiB and only %zu MiB of memory is free",
                       bytes >> 20, available >> 20);
    buffer->start = map_aligned(bytes, page);
    if (!buffer->start)
        return rb_fail(error, "cannot map %zu bytes of buffers: %s", bytes, strerror(errno));
    place(buffer, machine, options->numa_node,
          large && !madvise(buffer->start, bytes, MADV_HUGEPAGE));
    return true;
}

static bool allocate_huge(rb_buffer *buffer, const rb_machine *machine,
                          const rb_memory_options *options, rb_error *error)
{
    size_t huge = kib_field("/proc/meminfo", "Hugepagesize:"),
           page = huge ? huge : (size_t)sysconf(_SC_PAGESIZE);
    buffer->bytes = rb_round_up(buffer->bytes, page);
    buffer->start = map(buffer->bytes, MAP_HUGETLB);
    if (!buffer->start)
        return rb_fail(error,
                       "--use_hugepages needs %zu free huge pages of %s: raise vm.nr_hugepages",
                       buffer->bytes / page, rb_size_text(page).text);
    buffer->huge = true;
    place(buffer, machine, options->numa_node, false);
    return true;
}

static void unmap(const rb_buffer *buffer)
{
    munmap(buffer->start, buffer->bytes);
}

/* Only the macro passes on optional flags, which lie above bit 19; it needs a newer ABI. */
static struct ibv_mr *reg_mr(const rb_buffer *buffer, struct ibv_pd *pd, unsigned access)
{
    return access >> 20 ? ibv_reg_mr(pd, buffer->start, buffer->bytes, access)
                        : (ibv_reg_mr)(pd, buffer->start, buffer->bytes, (int)access);
}

static bool fill(const rb_buffer *buffer, uint64_t offset, const void *from, size_t bytes,
                 rb_error *error RB_UNUSED)
{
    return memcpy(buffer->start + offset, from, bytes);
}

static bool read_back(const rb_buffer *buffer, uint64_t offset, void *to, size_t bytes,
                      rb_error *error RB_UNUSED)
{
    return memcpy(to, buffer->start + offset, bytes);
}

const rb_memory_kind rb_host_pages = {allocate_pages, unmap, reg_mr, fill, read_back};
const rb_memory_kind rb_huge_pages = {allocate_huge, unmap, reg_mr, fill, read_back};
