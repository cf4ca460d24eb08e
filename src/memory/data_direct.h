/* What is used of libmlx5, from rdma-core 54 on. tests/gpu/headers.sh holds this to mlx5dv.h. */
#pragma once

#include <infiniband/verbs.h>

typedef int rb_direct_path_fn(struct ibv_context *context, char *path, size_t size);
typedef struct ibv_mr *rb_direct_reg_fn(struct ibv_pd *pd, uint64_t offset, size_t bytes,
                                        uint64_t address, int fd, int access, int mlx5_access);

enum {
    RB_ACCESS_DATA_DIRECT = 1
};
