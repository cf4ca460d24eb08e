/* Chooses the kind of memory that the options ask for. */
#include "rdmabench/memory.h"

extern const rb_memory_kind rb_huge_pages;

const rb_memory_kind *rb_memory_kind_for(const rb_memory_options *options)
{
    if (options->huge_pages)
        return &rb_huge_pages;
    return &rb_host_pages;
}
