/* The partitions that a port is in, and the one in which two ports meet. */
#include "internal.h"

#include <endian.h>

enum {
    FULL_MEMBER = 0x8000,
    PARTITION = 0x7fff,
    DEFAULT_PARTITION = 0x7fff
};

/* Two limited members cannot talk. Ties go to the highest key, so that hosts agree. */
static uint32_t rank_of(uint32_t key, bool omni_path)
{
    /* On Omni-Path the default is for management, and only some hosts are its full members. */
    bool preferred = ((key & PARTITION) == DEFAULT_PARTITION) != omni_path;
    return (key & FULL_MEMBER) << 2 | (uint32_t)preferred << 16 | key;
}

static void insert(rb_pkeys *list, uint16_t key, uint16_t slot, bool omni_path)
{
    uint32_t at = 0;
    while (at < list->count && rank_of(list->keys[at], omni_path) >= rank_of(key, omni_path))
        at++;
    if (at == RB_MOST_PKEYS)
        return;
    list->count = RB_MIN(list->count + 1, (uint32_t)RB_MOST_PKEYS);
    for (uint32_t i = list->count - 1; i > at; i--) {
        list->keys[i] = list->keys[i - 1];
        list->slots[i] = list->slots[i - 1];
    }
    list->keys[at] = key;
    list->slots[at] = slot;
}

bool rb_find_pkeys(rb_open_port *port, const rb_port_choice *choice, uint32_t slots, bool omni_path,
                   rb_error *error)
{
    port->pkeys = (rb_pkeys){0};
    for (uint32_t slot = 0; slot < slots; slot++) {
        __be16 raw;
        if ((choice->pkey_index != RB_NONE && slot != choice->pkey_index) ||
            ibv_query_pkey(port->context, port->number, (int)slot, &raw))
            continue;
        uint16_t key = be16toh(raw);
        if (key & PARTITION && (choice->pkey == RB_NONE || !((key ^ choice->pkey) & PARTITION)))
            insert(&port->pkeys, key, (uint16_t)slot, omni_path);
    }
    bool free_choice = choice->pkey == RB_NONE && choice->pkey_index == RB_NONE;
    if (port->pkeys.count || free_choice || !port->address.active)
        return true;
    if (choice->pkey != RB_NONE)
        return rb_fail(error, "it is not in partition 0x%04x (--pkey)", choice->pkey);
    return rb_fail(error, "slot %u of its %u P_Key slots holds no key (--pkey_index)",
                   choice->pkey_index, slots);
}

uint32_t rb_shared_pkey(const rb_connection *conn)
{
    /* Both ends go by the lead's order, and so come to the same partition. */
    const rb_pkeys *lead = conn->lead ? &conn->own.pkeys : &conn->peer.pkeys,
                   *other = conn->lead ? &conn->peer.pkeys : &conn->own.pkeys;
    uint32_t best = RB_NONE;
    int most_full = 0;
    for (uint32_t i = 0; i < lead->count; i++) {
        for (uint32_t j = 0; j < other->count; j++) {
            int full = !!(lead->keys[i] & FULL_MEMBER) + !!(other->keys[j] & FULL_MEMBER);
            if ((lead->keys[i] ^ other->keys[j]) & PARTITION || full <= most_full)
                continue;
            most_full = full;
            best = conn->lead ? i : j;
        }
    }
    return best;
}
