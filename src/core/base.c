/* Error messages, allocation that cannot fail, growing strings and seeded random numbers. */
#include "rdmabench/core.h"

#include <ctype.h>

bool(rb_fail)(rb_error *error, const char *format, ...)
{
    rb_error fresh; /* so that a message may quote the one it replaces */
    RB_WITH_ARGUMENTS(vsnprintf(fresh.text, sizeof fresh.text, format, arguments));
    memcpy(error->text, fresh.text, strlen(fresh.text) + 1);
    return false;
}

void rb_format(char *buffer, size_t size, const char *format, ...)
{
    RB_WITH_ARGUMENTS(vsnprintf(buffer, size, format, arguments));
}

rb_label rb_label_of(const char *format, ...)
{
    rb_label label;
    RB_WITH_ARGUMENTS(vsnprintf(label.text, sizeof label.text, format, arguments));
    return label;
}

void *rb_allocated(void *memory)
{
    if (!memory) {
        fputs("rdmabench: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *rb_alloc(size_t count, size_t size)
{
    return rb_allocated(calloc(RB_MAX(count, 1), RB_MAX(size, 1)));
}

char *rb_strdup(const char *text)
{
    return rb_allocated(strdup(text));
}

void *rb_resize(void *array, size_t count, size_t size)
{
    return rb_allocated(reallocarray(array, count, size));
}

void rb_text_add(rb_text *text, const char *format, ...)
{
    int length;
    RB_WITH_ARGUMENTS(length = vsnprintf(NULL, 0, format, arguments));
    if (length < 0)
        return;
    size_t needed = text->length + (size_t)length + 1;
    if (needed > text->capacity) {
        text->capacity = 2 * needed;
        text->data = rb_allocated(realloc(text->data, text->capacity));
    }
    RB_WITH_ARGUMENTS(vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments));
    text->length += (size_t)length;
}

char *rb_text_take(rb_text *text)
{
    char *data = text->data ? text->data : rb_strdup("");
    *text = (rb_text){0};
    return data;
}

/* SplitMix64: any state is a good seed. */
uint64_t rb_random(uint64_t *state)
{
    uint64_t bits = (*state += 0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

uint64_t rb_hash(uint64_t seed, const char *text)
{
    while (*text)
        seed = rb_random(&(uint64_t){seed}) + (uint64_t)tolower((unsigned char)*text++);
    return rb_random(&seed);
}

uint32_t rb_random_below(uint64_t *state, uint32_t bound)
{
    return (uint32_t)(((rb_random(state) >> 32) * bound) >> 32);
}

void rb_shuffle(uint32_t *items, uint32_t count, uint64_t *state)
{
    for (uint32_t i = count; i > 1; i--) {
        uint32_t other = rb_random_below(state, i);
        uint32_t item = items[other];
        items[other] = items[i - 1];
        items[i - 1] = item;
    }
}
