/* Tables from names to indices, kept in the C library's search trees. */
#include "rdmabench/core.h"

#include <search.h>
#include <strings.h>

#define KEY_BYTES (RB_MAX_NAME_BYTES + 64)

typedef struct {
    const char *key; /* in the tree, it follows the entry in the same allocation */
    uint32_t index;
} entry;

static int by_key(const void *a, const void *b)
{
    return strcasecmp(((const entry *)a)->key, ((const entry *)b)->key);
}

uint32_t rb_lookup_get(const rb_lookup *table, const char *format, ...)
{
    char key[KEY_BYTES];
    RB_WITH_ARGUMENTS(vsnprintf(key, sizeof key, format, arguments));
    entry **found = tfind(&(entry){.key = key}, &table->root, by_key);
    return found ? (*found)->index : RB_NONE;
}

uint32_t *rb_lookup_slot(rb_lookup *table, const char *format, ...)
{
    char key[KEY_BYTES];
    RB_WITH_ARGUMENTS(vsnprintf(key, sizeof key, format, arguments));
    entry *fresh = rb_alloc(1, sizeof *fresh + strlen(key) + 1);
    *fresh = (entry){memcpy(fresh + 1, key, strlen(key) + 1), RB_NONE};
    entry *found = *(entry **)rb_allocated(tsearch(fresh, &table->root, by_key));
    if (found != fresh)
        free(fresh);
    return &found->index;
}

void rb_lookup_free(rb_lookup *table)
{
    tdestroy(table->root, free);
    table->root = NULL;
}

void rb_lookup_claim(uint32_t *slot, uint32_t index)
{
    *slot = *slot == RB_NONE || *slot == index ? index : RB_AMBIGUOUS;
}

uint32_t rb_lookup_add_host(rb_lookup *hosts, const char *name, uint32_t index)
{
    uint32_t *slot = rb_lookup_slot(hosts, "name %s", name);
    if (*slot != RB_NONE)
        return *slot;
    *slot = index;
    int length = (int)strcspn(name, ".");
    if (name[length])
        rb_lookup_claim(rb_lookup_slot(hosts, "short %.*s", length, name), index);
    return index;
}

uint32_t rb_lookup_find_host(const rb_lookup *hosts, const char *name)
{
    uint32_t index = rb_lookup_get(hosts, "name %s", name);
    if (index != RB_NONE)
        return index;
    int length = (int)strcspn(name, ".");
    return rb_lookup_get(hosts, "%s %.*s", name[length] ? "name" : "short", length, name);
}
