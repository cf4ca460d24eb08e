/*
 * Domains and memory regions. Registering moves the pages into a sparse memory file, at an offset
 * equal to their address, and maps them back in place. Peers map the same file, and so reach the
 * memory with no help from its owner.
 */
#include "simnic.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

enum {
    POPULATE_LIMIT = 16 << 20
};

struct mr {
    struct ibv_mr verbs;
    struct mr *next;
    char *start, *end; /* whole pages */
    int gpu_fd;        /* -1, unless those pages are a mapping of this file of a GPU's */
};

static pthread_mutex_t regions_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mr *regions;
static int memory_fd = -1;

static size_t page_offset(uint64_t address)
{
    return address & (uint64_t)(sysconf(_SC_PAGESIZE) - 1);
}

static struct ibv_pd *new_pd(struct ibv_context *context, uint32_t handle)
{
    struct pd *pd = calloc(1, sizeof(*pd));

    if (!pd)
        return NULL;
    pd->verbs = (struct ibv_pd){context, handle};
    context_of(context)->objects++;
    account(LIVE_OTHERS, 1);
    return &pd->verbs;
}

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    CONTROL_CALL(context);

    if (context_of(context)->port->broken == BROKEN_PD)
        return fail_with(EIO);
    return new_pd(context, ++fabric->serial);
}

struct td {
    struct ibv_td verbs;
    int users;
};

static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
                                          struct ibv_parent_domain_init_attr *attr)
{
    CONTROL_CALL(context);
    struct ibv_pd *parent = attr->pd ? new_pd(context, attr->pd->handle) : fail_with(EINVAL);

    if (parent) {
        pd_of(parent)->inner = pd_of(attr->pd);
        pd_of(parent)->td = attr->td;
        pd_of(attr->pd)->users++;
        if (attr->td)
            ((struct td *)attr->td)->users++;
    }
    return parent;
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *verbs)
{
    CONTROL_CALL(verbs->context);
    struct pd *pd = pd_of(verbs);

    if (pd->users > 0) {
        violation("busy", "a protection domain was freed while %d objects use it", pd->users);
        return EBUSY;
    }
    if (pd->inner)
        pd->inner->users--;
    if (pd->td)
        ((struct td *)pd->td)->users--;
    context_of(verbs->context)->objects--;
    account(LIVE_OTHERS, -1);
    free(pd);
    return 0;
}

static struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
    CONTROL_CALL(context);
    struct td *td = attr->comp_mask ? fail_with(EINVAL) : calloc(1, sizeof(*td));

    if (!td)
        return NULL;
    td->verbs.context = context;
    account(LIVE_OTHERS, 1);
    return &td->verbs;
}

static int dealloc_td(struct ibv_td *td)
{
    CONTROL_CALL(td->context);

    if (((struct td *)td)->users > 0) {
        violation("busy", "a thread domain was freed before its parent domain");
        return EBUSY;
    }
    account(LIVE_OTHERS, -1);
    free(td);
    return 0;
}

void memory_install(struct verbs_context *verbs)
{
    verbs->alloc_td = alloc_td;
    verbs->dealloc_td = dealloc_td;
    verbs->alloc_parent_domain = alloc_parent_domain;
}

/* By system call, since sanitizers would object to the neighbours that share a page. */
static bool transfer(long call, char *data, size_t size, const char *offset)
{
    for (size_t done = 0; done < size;) {
        long moved = syscall(call, memory_fd, data + done, size - done, offset + done);
        if (moved <= 0)
            return false;
        done += (size_t)moved;
    }
    return true;
}

static bool share_pages(char *start, size_t size)
{
    return transfer(SYS_pwrite64, start, size, start) &&
           mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                memory_fd, (off_t)start) != MAP_FAILED;
}

static bool unshare_pages(char *start, size_t size)
{
    if (msync(start, size, MS_ASYNC) != 0) {
        violation("busy", "memory was unmapped while it was registered");
        return true;
    }
    /* UCX, which MPICH loads, replaces mremap() with one that lacks MREMAP_FIXED. */
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return copy != MAP_FAILED && transfer(SYS_pread64, copy, size, start) &&
           syscall(SYS_mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != -1 &&
           fallocate(memory_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                     (off_t)size) == 0;
}

/* Acts on each run of these pages that no listed region covers. */
static bool each_uncovered(char *start, char *end, bool (*act)(char *, size_t))
{
    while (start < end) {
        char *stop = end, *covered_to = start;

        for (const struct mr *mr = regions; mr; mr = mr->next) {
            if (mr->start <= start && mr->end > covered_to)
                covered_to = mr->end;
            else if (mr->start > start && mr->start < stop)
                stop = mr->start;
        }
        if (covered_to == start && !act(start, (size_t)(stop - start)))
            return false;
        start = covered_to == start ? stop : covered_to;
    }
    return true;
}

static bool pin(struct mr *mr, const struct port *port)
{
    bool pinned = false;

    pthread_mutex_lock(&regions_mutex);
    if (memory_fd < 0)
        memory_fd = memfd_create("simnic", MFD_CLOEXEC);
    if (self.live[LIVE_PINNED] + (size_t)(mr->end - mr->start) > port->memlock)
        errno = ENOMEM;
    else
        pinned = memory_fd >= 0 && each_uncovered(mr->start, mr->end, share_pages);
    if (pinned) {
        mr->next = regions;
        regions = mr;
        account(LIVE_PINNED, mr->end - mr->start);
    }
    pthread_mutex_unlock(&regions_mutex);
    return pinned;
}

static int unpin(const struct mr *mr)
{
    struct mr **link = &regions;

    pthread_mutex_lock(&regions_mutex);
    while (*link != mr)
        link = &(*link)->next;
    *link = mr->next;
    int error = each_uncovered(mr->start, mr->end, unshare_pages) ? 0 : errno;
    account(LIVE_PINNED, mr->start - mr->end);
    pthread_mutex_unlock(&regions_mutex);
    return error;
}

static void drop_view(struct view *view)
{
    if (view->mapping)
        munmap(view->mapping, view->size);
    *view = (struct view){0};
}

static void publish(struct mr *mr, struct shared_mr region, char *data)
{
    const struct ibv_mr *verbs = &mr->verbs;
    struct shared_mr *shared = &fabric->mrs[slot_of(verbs->lkey)];

    *shared = region;
    shared->key = verbs->lkey;
    drop_view(&held->views[slot_of(verbs->lkey)]);
    held->views[slot_of(verbs->lkey)] = (struct view){.key = verbs->lkey, .data = data};
    pd_of(verbs->pd)->users++;
    account(LIVE_MRS, 1);
    note_usage(USED_MR_FLAGS, region.access);
}

static int check_access(size_t length, unsigned access)
{
    if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
        !(access & IBV_ACCESS_LOCAL_WRITE))
        return violation("access", "remote writes need IBV_ACCESS_LOCAL_WRITE too");
    return length == 0 ? EINVAL : access & IBV_ACCESS_ON_DEMAND ? EOPNOTSUPP : 0;
}

static struct ibv_mr *register_gpu(struct ibv_pd *pd, const struct gpu_memory *memory, uint64_t at,
                                   size_t length, uint64_t iova, unsigned access)
{
    const char *scatters = getenv("MLX5_SCATTER_TO_CQE");

    if (!strncmp(context_of(pd->context)->port->driver, "mlx5", 4) &&
        (!scatters || *scatters != '0'))
        return fail_with(
            violation("gpu", "mlx5 would have the CPU copy small messages to the GPU"));
    if (at + length > memory->size || page_offset(at) != page_offset(iova))
        return fail_with(
            violation("gpu", "a region is not within the GPU's allocation, or its pages"));
    struct mr *mr = calloc(1, sizeof(*mr));
    uint32_t key = handle_take(TABLE_MR);
    char *start = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, 0);
    if (!mr || !key || start == MAP_FAILED)
        abort();
    *mr = (struct mr){{pd->context, pd, (void *)(uintptr_t)iova, length, key, key, key},
                      .start = start,
                      .end = start + memory->size,
                      .gpu_fd = fcntl(memory->fd, F_DUPFD_CLOEXEC, 0)};
    publish(mr,
            (struct shared_mr){0, pd->handle, access, self.pid, mr->gpu_fd, at, iova, length,
                               memory->gpu + 1},
            start + at);
    return &mr->verbs;
}

EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                        uint64_t iova, int fd, int access)
{
    CONTROL_CALL(pd->context);
    struct gpu_memory memory;
    int error = check_access(length, (unsigned)access);

    if (error || !context_of(pd->context)->port->dmabuf)
        return fail_with(error ? error : EOPNOTSUPP);
    if (!gpu_memory_of_file(fd, &memory))
        return fail_with(EBADF);
    return register_gpu(pd, &memory, (uint64_t)lseek(fd, 0, SEEK_CUR) + offset, length, iova,
                        (unsigned)access);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                       unsigned int access)
{
    CONTROL_CALL(pd->context);
    struct gpu_memory memory;
    int refusal = check_access(length, access);

    if (refusal)
        return fail_with(refusal);
    if (gpu_memory_at(addr, &memory))
        return fabric->gpus[memory.gpu].peermem
                   ? register_gpu(pd, &memory, (uintptr_t)addr - memory.base, length, iova, access)
                   : fail_with(EFAULT);
    struct mr *mr = calloc(1, sizeof(*mr));
    if (!mr)
        return NULL;
    mr->start = (char *)addr - page_offset((uintptr_t)addr);
    mr->end = (char *)addr + length + page_offset(-((uintptr_t)addr + length));
    uint32_t key = handle_take(TABLE_MR);
    if (!key || !pin(mr, context_of(pd->context)->port)) {
        int error = key ? errno : ENOMEM;
        if (key)
            handle_release(TABLE_MR, key);
        free(mr);
        return fail_with(error);
    }
    mr->verbs = (struct ibv_mr){pd->context, pd, addr, length, key, key, key};
    mr->gpu_fd = -1;
    publish(mr,
            (struct shared_mr){0, pd->handle, access, self.pid, memory_fd, (uintptr_t)addr, iova,
                               length},
            addr);
    return &mr->verbs;
}

EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, (unsigned)access);
}

EXPORT int ibv_dereg_mr(struct ibv_mr *verbs)
{
    CONTROL_CALL(verbs->context);
    struct mr *mr = (struct mr *)verbs;

    fabric->mrs[slot_of(verbs->handle)].key = 0;
    drop_view(&held->views[slot_of(verbs->handle)]);
    handle_release(TABLE_MR, verbs->handle);
    int error = mr->gpu_fd < 0
                    ? unpin(mr)
                    : munmap(mr->start, (size_t)(mr->end - mr->start)) | close(mr->gpu_fd);
    pd_of(verbs->pd)->users--;
    account(LIVE_MRS, -1);
    free(mr);
    return error;
}

/* Keeps the newest mappings only, so that page tables do not grow with the job. */
__attribute__((cold, noinline)) static bool map_view(struct engine *engine, struct view *view,
                                                     uint32_t key)
{
    const struct shared_mr *mr = &fabric->mrs[slot_of(key)];
    size_t skip = page_offset(mr->address), size = skip + mr->length;
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/fd/%d", mr->pid, mr->fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE,
                         MAP_SHARED | (size <= POPULATE_LIMIT ? MAP_POPULATE : 0), fd,
                         (off_t)(mr->address - skip));
    close(fd);
    if (mapping == MAP_FAILED)
        return false;
    struct view **oldest = &engine->mapped[engine->mapped_count++ % MAX_MAPPED];
    if (*oldest && (*oldest)->mapping)
        drop_view(*oldest);
    drop_view(view);
    *view = (struct view){key, mapping + skip, mapping, size};
    *oldest = view;
    return true;
}

/* Returns NULL and says why; with no problem named, the region's owner has died. */
char *memory_reach(struct engine *engine, uint32_t key, uint32_t pd, uint64_t address,
                   uint32_t length, uint32_t access, const char **problem)
{
    const struct shared_mr *mr = &fabric->mrs[slot_of(key)];
    struct view *view = &engine->views[slot_of(key)];
    uint64_t offset = address - mr->iova;

    *problem = NULL;
    if (mr->key != key || mr->pd != pd || key == 0)
        *problem = "key";
    else if (offset > mr->length || length > mr->length - offset)
        *problem = "bounds";
    else if ((mr->access & access) != access)
        *problem = "access";
    else if (view->key == key || map_view(engine, view, key))
        return view->data + offset;
    return NULL;
}
