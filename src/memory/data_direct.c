/*
 * Data direct: a second PCI function by which an adapter reaches GPUs, past its link to the host.
 */
#include "data_direct.h"

#include "gpu_driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>

/*
 * It is looked up, since the host's rdma-core may be newer than the one that this was built with.
 */
static void *find_call(const char *name)
{
    void *library = dlopen("libmlx5.so.1", RTLD_LAZY);
    return library ? dlsym(library, name) : NULL;
}

void rb_data_direct_find(struct ibv_context *context, rb_found_port *found)
{
    rb_direct_path_fn *get_path = NULL;
    char path[PATH_MAX];
    if (!strncmp(found->adapter.driver, "mlx5", 4))
        *(void **)&get_path = find_call("mlx5dv_get_data_direct_sysfs_path");
    if (get_path && !get_path(context, path, sizeof path) && strrchr(path, '/'))
        RB_SET(found->port.data_direct, "%s", strrchr(path, '/') + 1);
}

struct ibv_mr *rb_data_direct_reg_mr(struct ibv_pd *pd, uint64_t offset, size_t bytes,
                                     uint64_t address, int fd, unsigned access)
{
    rb_direct_reg_fn *reg_mr;
    *(void **)&reg_mr = find_call("mlx5dv_reg_dmabuf_mr");
    errno = EOPNOTSUPP;
    return reg_mr ? reg_mr(pd, offset, bytes, address, fd, (int)access, RB_ACCESS_DATA_DIRECT)
                  : NULL;
}
