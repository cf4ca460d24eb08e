/* Look-ups by name in constant time, whatever the letter case. */
#ifndef RDMABENCH_INPUT_TABLE_H
#define RDMABENCH_INPUT_TABLE_H

#include "rdmabench/textfile.h"

#define RB_AMBIGUOUS (RB_NONE - 1) /* several indices fit */

/* From keys to indices; start from {0}. */
typedef struct {
    struct rb_table_entry *entries;
    size_t count, capacity;
} rb_table;

/* Keys are formatted, and hold at most one name of RB_MAX_NAME_BYTES beside some numbers. */
uint32_t rb_table_get(const rb_table *table, const char *format, ...) RB_PRINTF(2, 3);
/* The key's index, RB_NONE if it is new, to be read or set before the table is used again. */
uint32_t *rb_table_slot(rb_table *table, const char *format, ...) RB_PRINTF(2, 3);
void rb_table_free(rb_table *table);

/* Sets a slot, or makes it RB_AMBIGUOUS if it holds another index. */
void rb_table_claim(uint32_t *slot, uint32_t index);

/* For a table of hosts alone. Returns the index that the name has: `index`, if it is new. */
uint32_t rb_table_add_host(rb_table *hosts, const char *name, uint32_t index);
/* The host of just that name, else the one that rb_same_host accepts, RB_AMBIGUOUS or RB_NONE. */
uint32_t rb_table_find_host(const rb_table *hosts, const char *name);

#endif
