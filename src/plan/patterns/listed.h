/* Lays any list of pairs out in rounds, for the patterns whose pairs are chosen. */
#pragma once

#include "pattern.h"

/*
 * Makes `rounds->own`. From `first_optional` on, pairs that cannot reach each other are left out.
 */
void *rb_order_pairs(const rb_rounds *rounds, const rb_pair *pairs, uint32_t count,
                     uint32_t first_optional);
uint32_t rb_listed_count(const rb_rounds *rounds, uint32_t size);
uint32_t rb_listed_round(const rb_rounds *rounds, const rb_island *island, uint32_t round,
                         rb_pair *pairs);
