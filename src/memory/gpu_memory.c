/* A GPU's memory, and the ways to register it with an adapter. */
#include "gpu_driver.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <unistd.h>

enum {
    GPU_PAGE = 64 << 10 /* a dma-buf must begin and end on pages of the GPU and of the host */
};

static unsigned reserve(rb_buffer *buffer)
{
    const rb_gpu_driver *driver = buffer->gpu->driver;
    buffer->bytes = rb_round_up(buffer->bytes, GPU_PAGE);
    unsigned code = driver->allocate(&buffer->allocation, buffer->bytes + GPU_PAGE);
    if (code)
        return code;
    size_t address = (size_t)buffer->allocation;
    buffer->start = (char *)buffer->allocation + (rb_round_up(address, GPU_PAGE) - address);
    return driver->zero(buffer->start, buffer->bytes);
}

static bool succeeds(const rb_buffer *buffer, const char *doing, unsigned code, rb_error *error)
{
    rb_label broken;
    return !code || (rb_gpu_failed(buffer->gpu->driver, doing, code, &broken, error) &&
                     rb_fail(error, "%s", broken.text));
}

static bool allocate(rb_buffer *buffer, const rb_machine *machine RB_UNUSED,
                     const rb_memory_options *options RB_UNUSED, rb_error *error)
{
    return succeeds(buffer, rb_label_of("allocating %zu KiB on the GPU", buffer->bytes >> 10).text,
                    reserve(buffer), error);
}

static void free_memory(const rb_buffer *buffer)
{
    buffer->gpu->driver->free(buffer->allocation);
}

static bool fill(const rb_buffer *buffer, uint64_t offset, const void *from, size_t bytes,
                 rb_error *error)
{
    return succeeds(buffer, "a copy to the GPU",
                    buffer->gpu->driver->copy_in(buffer->start + offset, from, bytes), error);
}

static bool read_back(const rb_buffer *buffer, uint64_t offset, void *to, size_t bytes,
                      rb_error *error)
{
    return succeeds(buffer, "a copy from the GPU",
                    buffer->gpu->driver->copy_out(to, buffer->start + offset, bytes), error);
}

static struct ibv_mr *reg_dmabuf(const rb_buffer *buffer, struct ibv_pd *pd, uint64_t offset,
                                 int fd, unsigned access)
{
    if (buffer->gpu->way == RB_BY_DATA_DIRECT)
        return rb_data_direct_reg_mr(pd, offset, buffer->bytes, (uintptr_t)buffer->start, fd,
                                     access);
#if HAVE_DECL_IBV_REG_DMABUF_MR
    return ibv_reg_dmabuf_mr(pd, offset, buffer->bytes, (uintptr_t)buffer->start, fd, (int)access);
#else
    errno = EOPNOTSUPP;
    return NULL;
#endif
}

/* Leaves in `refusal` the GPU's code, if it is the GPU that refuses. */
static struct ibv_mr *register_memory(const rb_buffer *buffer, struct ibv_pd *pd, unsigned access,
                                      unsigned *refusal)
{
    const rb_gpu *gpu = buffer->gpu;
    int fd;
    uint64_t offset;
    if (gpu->way == RB_BY_PEER_MEMORY)
        return rb_host_pages.reg_mr(buffer, pd, access);
    *refusal = gpu->driver->export_dmabuf(
        buffer->start, buffer->bytes, gpu->by_pcie || gpu->way == RB_BY_DATA_DIRECT, &fd, &offset);
    errno = EOPNOTSUPP;
    if (*refusal)
        return NULL;
    struct ibv_mr *mr = reg_dmabuf(buffer, pd, offset, fd, access);
    int cause = errno;
    close(fd); /* the region keeps its own hold on the dma-buf */
    errno = cause;
    return mr;
}

static struct ibv_mr *reg_mr(const rb_buffer *buffer, struct ibv_pd *pd, unsigned access)
{
    return register_memory(buffer, pd, access, &(unsigned){0});
}

const rb_memory_kind rb_gpu_memory = {.allocate = allocate,
                                      .free = free_memory,
                                      .reg_mr = reg_mr,
                                      .fill = fill,
                                      .read_back = read_back};

/* Tries the ways that the options allow, the best first. */
static bool find_way(rb_gpu *gpu, const rb_buffer *trial, const rb_memory_options *options,
                     struct ibv_pd *pd, bool direct, rb_error *error)
{
    rb_registration last = options->data_direct                  ? RB_BY_DATA_DIRECT
                           : options->dmabuf || options->by_pcie ? RB_BY_DMABUF
                                                                 : RB_BY_PEER_MEMORY;
    RB_AUTO rb_text tried = {0};
    if (options->data_direct && !direct)
        return rb_fail(error, "--use_data_direct: the adapter has no data direct function next to "
                              "this GPU, or rdma-core is older than 54; leave the option out");
    for (gpu->way = direct ? RB_BY_DATA_DIRECT : RB_BY_DMABUF; gpu->way <= last; gpu->way++) {
        unsigned refusal = 0;
        struct ibv_mr *mr = register_memory(trial, pd, IBV_ACCESS_LOCAL_WRITE, &refusal);
        if (mr)
            return !ibv_dereg_mr(mr) ||
                   rb_fail(error, "cannot release a trial region of GPU memory");
        const char *why = refusal ? gpu->driver->error_name(refusal) : strerror(errno);
        rb_text_add(&tried, "%s%s: %s", tried.length ? "; " : "", rb_registration_names[gpu->way],
                    why ? why : "refused");
    }
    return rb_fail(error, "the adapter cannot register GPU memory (%s). %s", tried.data,
                   gpu->driver->how_to_register);
}

typedef struct {
    rb_gpu gpu;
    int number;
    const char *doing; /* last */
    unsigned code;
    bool garbles;
} first_use;

/* A GPU that garbles its own memory must not be taken for an adapter that corrupts data. */
static void try_memory(void *argument)
{
    first_use *use = argument;
    const rb_gpu_driver *driver = use->gpu.driver;
    rb_buffer trial = {&rb_gpu_memory, GPU_PAGE, .gpu = &use->gpu};
    uint64_t sent[512], found[RB_COUNT(sent)], state = 0;
    RB_EACH (uint64_t, word, sent, RB_COUNT(sent))
        *word = rb_random(&state);
    use->doing = "opening the GPU";
    if ((use->code = driver->enter(use->number)))
        return;
    use->doing = "allocating GPU memory";
    if (!(use->code = reserve(&trial))) {
        use->doing = "a copy to the GPU and back";
        use->code = driver->copy_in(trial.start, sent, sizeof sent);
        use->code = use->code ? use->code : driver->copy_out(found, trial.start, sizeof found);
        use->garbles = !use->code && memcmp(sent, found, sizeof sent) != 0;
    }
    if (trial.allocation)
        driver->free(trial.allocation);
}

/* As rb_gpu_failed(). If the GPU is sound, this thread has entered it. */
static bool try_gpu(const rb_gpu *gpu, int number, double patience_s, rb_label *broken,
                    rb_error *error)
{
    first_use use = {*gpu, .number = number};
    if (!rb_call_within(patience_s, try_memory, &use, sizeof use))
        return rb_gpu_is_stuck(patience_s, broken, error);
    if (use.garbles)
        *broken = rb_label_of("other bytes come back from it than were copied to it");
    unsigned code = use.code ? use.code : gpu->driver->enter(number);
    return !code || rb_gpu_failed(gpu->driver, use.doing, code, broken, error);
}

bool rb_gpu_open(rb_gpu *gpu, const rb_memory_options *options, struct ibv_pd *pd, bool direct,
                 double patience_s, rb_gpu_info *info, rb_error *error)
{
    rb_label broken = {""};
    rb_buffer trial = {&rb_gpu_memory, GPU_PAGE, .gpu = gpu};
    *gpu = (rb_gpu){rb_gpu_driver_of(options->vendor), .by_pcie = options->by_pcie};
    bool good = try_gpu(gpu, (int)info->number, patience_s, &broken, error) &&
                (*broken.text || (allocate(&trial, NULL, options, error) &&
                                  find_way(gpu, &trial, options, pd, direct, error)));
    if (trial.allocation)
        free_memory(&trial);
    RB_SET(info->error, "%s", broken.text);
    info->registration = good ? gpu->way : RB_NOT_REGISTERED;
    return good || rb_fail(error, "GPU %u at %s: %s", info->number, info->pci, error->text);
}
