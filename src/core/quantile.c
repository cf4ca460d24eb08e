/* Finds quantiles of an array without sorting it (quickselect). */
#include "rdmabench/core.h"

/*
 * Moves the values below `pivot`, or up to it, to the front and counts them. It swaps every value
 * and never branches on one, because a processor cannot predict how measurements compare.
 */
RB_INLINE size_t partition(float *values, size_t count, float pivot, bool or_equal)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        float value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += or_equal ? !(value > pivot) : value < pivot;
    }
    return front;
}

float rb_select(float *values, size_t count, size_t rank)
{
    for (uint64_t state = count;;) {
        /* The same quantile of a random sample is a pivot near the answer, which saves passes. */
        float sample[255];
        size_t size = RB_MIN(count / 64 + 1, RB_COUNT(sample));
        for (size_t i = 0; i < size; i++)
            sample[i] = values[rb_random_below(&state, (uint32_t)count)];
        float pivot = size == 1 ? sample[0] : rb_select(sample, size, rank * size / count);
        size_t below = partition(values, count, pivot, false);
        size_t front = below ? below : partition(values, count, pivot, true);
        if (rank < front && !below)
            return pivot;
        if (rank < front) {
            count = front;
        } else {
            values += front;
            count -= front;
            rank -= front;
        }
    }
}

float rb_lower_quantile(float *values, size_t count, double quantile)
{
    return count ? rb_select(values, count, (size_t)(quantile * (double)(count - 1))) : NAN;
}
