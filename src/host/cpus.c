/* Sets of CPUs. */
#include "rdmabench/host.h"

void rb_cpus_add(rb_cpus *cpus, uint32_t cpu)
{
    if (cpu < RB_MAX_CPUS)
        cpus->bits[cpu / 64] |= (uint64_t)1 << cpu % 64;
}

rb_cpus rb_cpus_without(const rb_cpus *a, const rb_cpus *b)
{
    rb_cpus cpus = *a;
    for (size_t i = 0; i < RB_COUNT(cpus.bits); i++)
        cpus.bits[i] &= ~b->bits[i];
    return cpus;
}

rb_cpus rb_cpus_both(const rb_cpus *a, const rb_cpus *b)
{
    rb_cpus only_a = rb_cpus_without(a, b);
    return rb_cpus_without(a, &only_a);
}

rb_cpus rb_cpus_either(const rb_cpus *a, const rb_cpus *b)
{
    rb_cpus cpus = *a;
    for (size_t i = 0; i < RB_COUNT(cpus.bits); i++)
        cpus.bits[i] |= b->bits[i];
    return cpus;
}

uint32_t rb_cpus_count(const rb_cpus *cpus)
{
    int count = 0;
    for (size_t i = 0; i < RB_COUNT(cpus->bits); i++)
        count += __builtin_popcountll(cpus->bits[i]);
    return (uint32_t)count;
}

uint32_t rb_cpus_last(const rb_cpus *cpus)
{
    for (uint32_t i = RB_COUNT(cpus->bits); i-- > 0;)
        if (cpus->bits[i])
            return 64 * i + 63 - (uint32_t)__builtin_clzll(cpus->bits[i]);
    return RB_NONE;
}
