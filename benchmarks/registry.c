/* The kernels by name. */
#include "fastpath.h"

#define RB_KERNEL(...) {__VA_ARGS__},
#define RB_LEAD_ONLY_KERNEL(...) {__VA_ARGS__, NULL},
const rb_kernel rb_kernels[] = {
#include "rdmabench/kernels.def"
    {0},
};

const rb_kernel *rb_kernel_find(const char *name)
{
    for (const rb_kernel *kernel = rb_kernels; kernel->name; kernel++)
        if (!strcmp(kernel->name, name))
            return kernel;
    return NULL;
}
