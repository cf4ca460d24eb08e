#pragma once

#include "dispatch.h"

/*
 * Tries a few connections between each two rails, and splits the islands of rb_find_islands() where
 * rails cannot reach each other. False if the executor ended the run.
 */
bool rb_probe_rails(rb_dispatch *dispatch, const rb_plan *plan, uint32_t *island_of);
