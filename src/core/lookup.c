#include "rdmabench/core.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEY_BYTES (RB_MAX_NAME_BYTES + 64)

struct rb_lookup_entry {
    char *key; /* NULL: free */
    uint32_t hash, index;
};
typedef struct rb_lookup_entry entry;

/* Writes the key in lower case, and returns its hash. */
RB_PRINTF(2, 0) static uint32_t make_key(char *key, const char *format, va_list arguments)
{
    vsnprintf(key, KEY_BYTES, format, arguments);
    uint64_t hash = 0;
    for (; *key; key++) {
        *key = (char)tolower((unsigned char)*key);
        hash = (hash ^ (unsigned char)*key) * 0x100000001b3;
    }
    return (uint32_t)rb_random(&hash);
}

/* The key's entry, or the free one where it belongs. */
static entry *probe(const rb_lookup *table, const char *key, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        entry *found = &table->entries[i & (table->capacity - 1)];
        if (!found->key || (found->hash == hash && !strcmp(found->key, key)))
            return found;
    }
}

static void grow(rb_lookup *table)
{
    rb_lookup old = *table;
    table->capacity = RB_MAX(2 * old.capacity, 16);
    table->entries = rb_alloc(table->capacity, sizeof *table->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *probe(table, old.entries[i].key, old.entries[i].hash) = old.entries[i];
    free(old.entries);
}

uint32_t rb_lookup_get(const rb_lookup *table, const char *format, ...)
{
    if (!table->count)
        return RB_NONE;
    char key[KEY_BYTES];
    va_list arguments;
    va_start(arguments, format);
    const entry *found = probe(table, key, make_key(key, format, arguments));
    va_end(arguments);
    return found->key ? found->index : RB_NONE;
}

uint32_t *rb_lookup_slot(rb_lookup *table, const char *format, ...)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    char key[KEY_BYTES];
    va_list arguments;
    va_start(arguments, format);
    uint32_t hash = make_key(key, format, arguments);
    va_end(arguments);
    entry *found = probe(table, key, hash);
    if (!found->key) {
        *found = (entry){rb_strdup(key), hash, RB_NONE};
        table->count++;
    }
    return &found->index;
}

void rb_lookup_free(rb_lookup *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free(table->entries[i].key);
    free(table->entries);
    *table = (rb_lookup){0};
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
