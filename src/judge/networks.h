/* Which ports of a result reach each other. */
#pragma once

#include "rdmabench/result.h"

bool rb_has_rails_apart(const rb_result *result);
/* Whether a pair between hosts has worked whose ports are in two `sets`; RB_NONE is in none. */
bool rb_has_crossed(const rb_result *result, const uint32_t *sets);
/* How many networks the driven ports make; 0 if no pair between two rails shows it. */
uint32_t rb_count_shown_networks(const rb_result *result);
/* `networks` goes by port, with RB_NONE for those that do not count. */
uint32_t rb_count_networks(const uint32_t *networks, uint32_t port_count);
