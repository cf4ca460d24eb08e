#include "rdmabench/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

static char *map_aligned(size_t bytes, size_t alignment)
{
    char *raw =
        mmap(NULL, bytes + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED)
        return raw;
    size_t head = rb_round_up((size_t)raw, alignment) - (size_t)raw;
    if (head)
        munmap(raw, head);
    munmap(raw + head + bytes, alignment - head);
    return raw + head;
}

static size_t transparent_huge_bytes(void)
{
    return kib_field("/proc/self/smaps_rollup", "AnonHugePages:");
}

bool rb_buffer_open(rb_buffer *buffer, const rb_machine *machine, size_t bytes, rb_pages pages,
                    int32_t node, rb_error *error)
{
    size_t small = (size_t)sysconf(_SC_PAGESIZE),
           huge = kib_field("/proc/meminfo", "Hugepagesize:");
    size_t available = kib_field("/proc/meminfo", "MemAvailable:");
    size_t page = pages == RB_HUGE_PAGES ? huge : pages == RB_HUGE_IF_FREE ? (size_t)2 << 20 : 0;
    page = RB_MAX(page, small);
    bytes = rb_round_up(bytes, page);
    if (pages != RB_HUGE_PAGES && available && bytes > available)
        return rb_fail(error, "the buffers need %zu MiB and only %zu MiB of memory is free",
                       bytes >> 20, available >> 20);

    char *start = pages == RB_HUGE_PAGES ? mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0)
                                         : map_aligned(bytes, page);
    if (start == MAP_FAILED && pages == RB_HUGE_PAGES)
        return rb_fail(error,
                       "--use_hugepages needs %zu free huge pages of %s: raise vm.nr_hugepages",
                       bytes / page, rb_size_text(page).text);
    if (start == MAP_FAILED)
        return rb_fail(error, "cannot map %zu bytes of buffers: %s", bytes, strerror(errno));

    bool transparent = pages == RB_HUGE_IF_FREE && !madvise(start, bytes, MADV_HUGEPAGE);
    size_t before = transparent ? transparent_huge_bytes() : 0;
    rb_machine_bind_memory(machine, start, bytes, node);
    for (size_t offset = 0; offset < bytes; offset += small)
        ((volatile char *)start)[offset] = 0;
    *buffer = (rb_buffer){start, bytes, pages == RB_HUGE_PAGES};
    buffer->huge |= transparent && transparent_huge_bytes() >= before + bytes;
    return true;
}

void rb_buffer_close(rb_buffer *buffer)
{
    if (buffer->start)
        munmap(buffer->start, buffer->bytes);
    *buffer = (rb_buffer){0};
}
