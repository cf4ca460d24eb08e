/* Expands Slurm's host lists, and compares host names. */
#include "rdmabench/core.h"

#include <strings.h>

#define SEPARATORS ", \t\n"
#define MAX_DIGITS 18

typedef struct {
    char name[RB_MAX_NAME_BYTES + 1]; /* the name that is being built */
    const char *next;                 /* what follows the expression just expanded */
    rb_strings *names;
    rb_error *error;
} expansion;

typedef struct {
    uint64_t low, high;
    int width;
} range;

static bool too_many(rb_error *error)
{
    return rb_fail(error, "it stands for more than the limit of %zu names", RB_MAX_NAMES);
}

static bool append(expansion *state, size_t *length, const char *part, size_t size)
{
    if (*length + size > RB_MAX_NAME_BYTES)
        return rb_fail(state->error, "a name is longer than %d bytes", RB_MAX_NAME_BYTES);
    memcpy(state->name + *length, part, size);
    *length += size;
    state->name[*length] = '\0';
    return true;
}

/* Reads "7" or "01-04", and stops at the comma or bracket after it. */
static bool read_range(const char **text, range *numbers, rb_error *error)
{
    const char *start = *text + (**text == ' ');
    size_t width = strspn(start, RB_DIGITS);
    *text = rb_skip_count(start, 10, &numbers->low);
    numbers->high = numbers->low;
    if (*text && **text == '-')
        *text = rb_skip_count(*text + 1, 10, &numbers->high);
    if (!*text || width > MAX_DIGITS || (**text != ',' && **text != ']'))
        return rb_fail(error, "brackets hold numbers and ranges, as in [01-04,7]");
    numbers->width = (int)width;
    if (numbers->high < numbers->low)
        return rb_fail(error, "the range %" PRIu64 "-%" PRIu64 " runs backwards", numbers->low,
                       numbers->high);
    return numbers->high - numbers->low < RB_MAX_NAMES || too_many(error);
}

/* The name's first `length` bytes are settled. Adds a name for each way to expand the rest. */
static bool expand(expansion *state, const char *text, size_t length)
{
    size_t plain = strcspn(text, SEPARATORS "[]=;\"\\");
    if (!append(state, &length, text, plain))
        return false;
    text += plain;
    if (!*text || strchr(SEPARATORS, *text)) {
        if (state->names->count >= RB_MAX_NAMES)
            return too_many(state->error);
        *RB_APPEND(state->names->items, state->names->count) = rb_strdup(state->name);
        state->next = text;
        return true;
    }
    if (*text != '[')
        return rb_fail(state->error, "a name cannot hold '%c'", *text);
    const char *close = strchr(text, ']');
    if (!close)
        return rb_fail(state->error, "a '[' is never closed");
    while (text++ != close) {
        range numbers = {0};
        if (!read_range(&text, &numbers, state->error))
            return false;
        for (uint64_t number = numbers.low; number <= numbers.high; number++) {
            char digits[MAX_DIGITS + 2]; /* a range may end a digit longer than it begins */
            size_t longer = length;
            RB_SET(digits, "%0*" PRIu64, numbers.width, number);
            if (!append(state, &longer, digits, strlen(digits)) ||
                !expand(state, close + 1, longer))
                return false;
        }
    }
    return true;
}

bool rb_hostlist_expand(const char *list, rb_strings *names, rb_error *error)
{
    expansion state = {.next = list, .names = names, .error = error};
    for (;;) {
        const char *start = state.next + strspn(state.next, SEPARATORS);
        if (!*start)
            return true;
        if (!expand(&state, start, 0))
            return rb_fail(error, "bad host list at \"%.60s\": %s", start, error->text);
    }
}

void rb_strings_free(rb_strings *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (rb_strings){0};
}

bool rb_same_host(const char *a, const char *b)
{
    size_t a_short = strcspn(a, "."), b_short = strcspn(b, ".");
    if (a[a_short] && b[b_short])
        return !strcasecmp(a, b);
    return a_short == b_short && !strncasecmp(a, b, a_short);
}

static int by_version(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Where the last number of the name's first label begins. `digits` is 0 if there is none. */
static int find_number(const char *name, int *digits)
{
    int end = (int)strcspn(name, "."), start = end;
    while (start && strchr(RB_DIGITS, name[start - 1]))
        start--;
    *digits = end - start > 9 ? 0 : end - start;
    return start;
}

char *rb_hostlist_text(const char **names, size_t count)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    for (size_t i = 0; i < count; i++)
        if (names[i][strspn(names[i], plain)] || !names[i][strspn(names[i], RB_DIGITS)])
            return NULL;
    rb_text list = {0};
    if (count)
        qsort(names, count, sizeof *names, by_version);
    for (size_t i = 0, length; i < count; i += length) {
        const char *name = names[i];
        int digits, start = find_number(name, &digits);
        unsigned long first = strtoul(name + start, NULL, 10);
        const char *domain = name + start + digits;
        for (length = 1; digits && i + length < count; length++)
            if (strcmp(
                    names[i + length],
                    rb_label_of("%.*s%0*lu%s", start, name, digits, first + length, domain).text) !=
                0)
                break;
        if (length == 1)
            rb_text_add(&list, "%s%s", i ? "," : "", name);
        else
            rb_text_add(&list, "%s%.*s[%0*lu-%0*lu]%s", i ? "," : "", start, name, digits, first,
                        digits, first + length - 1, domain);
    }
    return rb_text_take(&list);
}
