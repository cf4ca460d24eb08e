/*
 * The product's calls to a GPU's library, and what the stand-ins assume of it. driver.sh runs this
 * on the stand-ins and on a real GPU. It needs no adapter: registering ends here.
 */
#include "../../src/memory/gpu_driver.h"
#include "../unit/unit.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/vfs.h>
#include <unistd.h>

static const double PATIENCE_S = 60;
static rb_memory_options options = {.gpu = RB_NONE, .dmabuf = true};
static rb_gpus gpus;
static bool is_real;

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd RB_UNUSED, uint64_t offset, size_t length,
                                 uint64_t iova, int fd, int access RB_UNUSED)
{
    static _Thread_local struct ibv_mr mr;
    struct statfs system;
    /* The kernel asks this much of the file. */
    bool good = fstatfs(fd, &system) == 0 &&
                system.f_type == (is_real ? DMA_BUF_MAGIC : TMPFS_MAGIC) &&
                lseek(fd, 0, SEEK_END) >= (off_t)(offset + length) &&
                (iova - offset) % (uint64_t)sysconf(_SC_PAGESIZE) == 0;
    mr = (struct ibv_mr){.length = length};
    errno = EINVAL;
    return good ? &mr : NULL;
}

int ibv_dereg_mr(struct ibv_mr *mr RB_UNUSED)
{
    return 0;
}

static bool open_gpu(rb_gpu *gpu, uint32_t index, rb_error *error)
{
    rb_gpu_info info = {.number = gpus.items[index % gpus.count].number};
    return rb_gpu_open(gpu, &options, NULL, false, PATIENCE_S, &info, error) &&
           (!*info.error || rb_fail(error, "%s", info.error));
}

/* It is zeroed, takes bytes at an odd place, gives them back, and can be registered. */
static bool try_buffer(const rb_gpu *gpu, size_t bytes, uint64_t seed, rb_error *error)
{
    rb_buffer buffer = {&rb_gpu_memory, bytes, .gpu = gpu};
    RB_AUTO char *expected = calloc(bytes, 1);
    RB_AUTO char *found = malloc(bytes);
    size_t at = bytes / 3, length = bytes - at - bytes / 5;
    for (size_t i = 0; i < length; i++)
        expected[at + i] = (char)rb_random(&seed);
    if (!rb_gpu_memory.allocate(&buffer, NULL, &options, error))
        return false;
    bool good = rb_gpu_memory.fill(&buffer, at, expected + at, length, error) &&
                rb_gpu_memory.read_back(&buffer, 0, found, bytes, error) &&
                (!memcmp(expected, found, bytes) || rb_fail(error, "%zu bytes differ", bytes)) &&
                (rb_gpu_memory.reg_mr(&buffer, NULL, 0) ||
                 rb_fail(error, "%zu bytes: %s", bytes, strerror(errno)));
    rb_gpu_memory.free(&buffer);
    return good;
}

typedef struct {
    pthread_t thread;
    uint32_t index;
    rb_error error;
} worker;

static void *work(void *argument)
{
    static const size_t sizes[] = {8 << 20, 1, 4096, 70000, (2 << 20) + 1};
    worker *self = argument;
    rb_gpu gpu = {0};
    bool good = open_gpu(&gpu, self->index, &self->error);
    for (size_t i = 0; good && i < RB_COUNT(sizes); i++)
        good = try_buffer(&gpu, sizes[i], self->index, &self->error);

    return NULL;
}

static void workers_allocate_fill_read_back_and_export(void **state RB_UNUSED)
{
    worker workers[8] = {0};
    RB_EACH (worker, one, workers, RB_COUNT(workers)) {
        one->index = (uint32_t)(one - workers);
        assert_int_equal(pthread_create(&one->thread, NULL, work, one), 0);
    }
    RB_EACH (worker, one, workers, RB_COUNT(workers))
        pthread_join(one->thread, NULL);
    RB_EACH (worker, one, workers, RB_COUNT(workers))
        assert_string_equal(one->error.text, "");
}

static int allocate(void **state)
{
    static rb_gpu gpu;
    static rb_buffer buffer;
    rb_error error;
    buffer = (rb_buffer){&rb_gpu_memory, 1 << 20, .gpu = &gpu};
    *state = &buffer;
    if (!open_gpu(&gpu, 0, &error) || !rb_gpu_memory.allocate(&buffer, NULL, &options, &error))
        fail_msg("%s", error.text);
    return 0;
}

static int release(void **state)
{
    rb_gpu_memory.free(*state);

    return 0;
}

static void the_cpu_cannot_read_it(void **state)
{
    const rb_buffer *buffer = *state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], buffer->start, 1), -1);
    assert_int_equal(errno, EFAULT);
    close(ends[0]);
    close(ends[1]);
}

static void a_copy_beyond_it_fails(void **state)
{
    rb_error error;
    char byte;
    assert_false(rb_gpu_memory.read_back(*state, 1ULL << 40, &byte, 1, &error));
    assert_contains(error.text, "a copy from the GPU fails with");
}

static void cuda_exports_whole_pages_only(void **state)
{
    const rb_buffer *buffer = *state;
    const rb_gpu_driver *driver = buffer->gpu->driver;
    uint64_t offset;
    int fd;
    if (options.vendor != RB_CUDA)
        skip();
    assert_int_not_equal(driver->export_dmabuf(buffer->start + 512, 65536, false, &fd, &offset), 0);
    assert_int_not_equal(driver->export_dmabuf(buffer->start, 512, false, &fd, &offset), 0);
}

static void too_much_is_not_laid_on_the_gpu(void **state)
{
    rb_buffer huge = {&rb_gpu_memory, 1ULL << 42, .gpu = ((const rb_buffer *)*state)->gpu};
    rb_error error;
    assert_false(rb_gpu_memory.allocate(&huge, NULL, &options, &error));
    assert_contains(error.text, RB_GPU_IS_BUSY);
}

/* test_driver cuda|rocm. Prints each GPU's address as a comment. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_allocate_fill_read_back_and_export),
        cmocka_unit_test_setup_teardown(the_cpu_cannot_read_it, allocate, release),
        cmocka_unit_test_setup_teardown(a_copy_beyond_it_fails, allocate, release),
        cmocka_unit_test_setup_teardown(cuda_exports_whole_pages_only, allocate, release),
        cmocka_unit_test_setup_teardown(too_much_is_not_laid_on_the_gpu, allocate, release),
    };
    rb_error error;
    options.vendor = argc > 1 && !strcmp(argv[1], "rocm") ? RB_ROCM : RB_CUDA;
    is_real = !getenv("STAND_IN_GPUS");
    if (!rb_gpus_list(&options, PATIENCE_S, &gpus, &error) || !gpus.count) {
        printf("# %s\n", *gpus.broken.text ? gpus.broken.text : error.text);
        return 2;
    }
    RB_EACH (rb_listed_gpu, gpu, gpus.items, gpus.count)
        printf("# GPU at %s\n", gpu->pci);
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
