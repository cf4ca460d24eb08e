#include "rdmabench/core.h"

#include <math.h>

float rb_select(float *values, size_t count, size_t rank)
{
    uint64_t state = count;
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, wanted = (ptrdiff_t)rank;
    while (low < high) {
        float pivot = values[low + rb_random_below(&state, (uint32_t)(high - low + 1))];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                float value = values[left];
                values[left++] = values[right];
                values[right--] = value;
            }
        }
        if (right < wanted)
            low = left;
        if (wanted < left)
            high = right;
    }
    return values[rank];
}

float rb_lower_quantile(float *values, size_t count, double quantile)
{
    return count ? rb_select(values, count, (size_t)(quantile * (double)(count - 1))) : NAN;
}
