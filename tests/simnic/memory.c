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

static void publish(struct mr *mr, uint64_t iova, unsigned access)
{
    const struct ibv_mr *verbs = &mr->verbs;
    struct shared_mr *shared = &fabric->mrs[slot_of(verbs->lkey)];

    *shared = (struct shared_mr){0,         verbs->pd->handle,      access, self.pid,
                                 memory_fd, (uintptr_t)verbs->addr, iova,   verbs->length};
    shared->key = verbs->lkey;
    drop_view(&held->views[slot_of(verbs->lkey)]);
    held->views[slot_of(verbs->lkey)] = (struct view){.key = verbs->lkey, .data = verbs->addr};
    pd_of(verbs->pd)->users++;
    account(LIVE_MRS, 1);
    note_usage(USED_MR_FLAGS, access);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                       unsigned int access)
{
    CONTROL_CALL(pd->context);

    if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
        !(access & IBV_ACCESS_LOCAL_WRITE))
        return fail_with(violation("access", "remote writes need IBV_ACCESS_LOCAL_WRITE too"));
    if (length == 0 || access & IBV_ACCESS_ON_DEMAND)
        return fail_with(length ? EOPNOTSUPP : EINVAL);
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
    publish(mr, iova, access);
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
    int error = unpin(mr);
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
