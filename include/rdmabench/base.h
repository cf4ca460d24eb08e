/* Errors, memory and growing text: what every module needs. */
#ifndef RDMABENCH_BASE_H
#define RDMABENCH_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RB_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define RB_INLINE static inline __attribute__((always_inline))
#define RB_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define RB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RB_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RB_NONE UINT32_MAX /* no such index */

/* Points `item` at each element. An empty array may be NULL, to which C forbids adding even 0. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define RB_EACH(type, item, array, count) \
    for (type *item = (array); (size_t)(item - (array)) < (count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A failure in words, written where the cause is known and printed once by the caller. */
typedef struct {
    char text[768];
} rb_error;

/* Always false, so that `return rb_fail(...)` reads well. */
bool rb_fail(rb_error *error, const char *format, ...) RB_PRINTF(2, 3);
#ifdef __clang_analyzer__ /* which does not look into a variadic function to see that */
#define rb_fail(...) ((rb_fail)(__VA_ARGS__), false)
#endif

/* Zeroed memory. These abort when the heap is exhausted: callers bound what input can ask for. */
void *rb_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *rb_strdup(const char *text) __attribute__((returns_nonnull));

/* Makes room for item `count` of an array that only ever grew this way, and zeroes the item. */
void *rb_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item and yields its address. */
#define RB_APPEND(array, count) \
    ((array) = rb_grow((array), (count), sizeof *(array)), &(array)[(count)++])

/* Formats into a char array, cutting what does not fit. */
#define RB_SET(array, ...) rb_format((array), sizeof(array), __VA_ARGS__)
void rb_format(char *buffer, size_t size, const char *format, ...) RB_PRINTF(3, 4);

/* A growing string; start from {0}. */
typedef struct {
    char *data;
    size_t length, capacity;
} rb_text;

void rb_text_add(rb_text *text, const char *format, ...) RB_PRINTF(2, 3);
/* Hands over the string, never NULL, for the caller to free. */
char *rb_text_take(rb_text *text);

/* Small seeded random numbers: the same seed gives the same plan on every machine. */
uint64_t rb_random(uint64_t *state);
uint32_t rb_random_below(uint64_t *state, uint32_t bound);
void rb_shuffle(uint32_t *items, uint32_t count, uint64_t *state);

#endif
