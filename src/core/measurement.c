/* The names of statuses, transports and kinds of test, and blank measurements. */
#include "rdmabench/core.h"

const char *const rb_status_names[] = {
    "ok",          "port_down",        "port_dead", "connect_failed", "timeout",
    "unreachable", "completion_error", "corrupt",   "host_error",     "unsupported",
    "rank_lost",   "interrupted",      NULL};
const char *const rb_transport_names[] = {"RC", "UC", "UD", NULL};
const char *const rb_kind_names[] = {"latency", "bandwidth", "check", NULL};
const char *const rb_role_names[] = {"plain",     "loaded", "load", "together",
                                     "host_load", "incast", NULL};

uint32_t rb_name_index(const char *const *names, const char *name)
{
    for (uint32_t i = 0; names[i]; i++)
        if (!strcmp(names[i], name))
            return i;
    return RB_NONE;
}

bool rb_status_is_fault(rb_status status)
{
    return status >= RB_PORT_DOWN && status <= RB_CORRUPT;
}

bool rb_status_is_silence(rb_status status)
{
    return status >= RB_PORT_DOWN && status <= RB_UNREACHABLE;
}

RB_INLINE void make_blank(rb_cell *cell, rb_pair pair, rb_status status)
{
    static const rb_cell blank = {.detail = RB_NONE,
                                  .setup = RB_NO_SETUP,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN,
                                  NAN};
    *cell = blank;
    cell->src = pair.src;
    cell->dst = pair.dst;
    cell->status = (uint16_t)status;
}

rb_cell rb_cell_blank(rb_pair pair, rb_status status)
{
    rb_cell cell;
    make_blank(&cell, pair, status);
    return cell;
}

void rb_outcome_blank(rb_outcome *outcome, rb_pair pair, rb_status status)
{
    memset(&outcome->setup, 0, offsetof(rb_outcome, detail) + 1 - offsetof(rb_outcome, setup));
    make_blank(&outcome->cells[0], pair, status);
    make_blank(&outcome->cells[1], (rb_pair){pair.dst, pair.src}, status);
}
