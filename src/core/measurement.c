/* The names of statuses, transports and kinds of test, and blank measurements. */
#include "rdmabench/core.h"

const char *const rb_status_names[] = {
    "ok",          "port_down",        "port_dead", "connect_failed", "timeout",
    "unreachable", "completion_error", "corrupt",   "host_error",     "unsupported",
    "rank_lost",   "interrupted",      NULL};
const char *const rb_transport_names[] = {"RC", "UC", "UD", NULL};
const char *const rb_kind_names[] = {"latency", "bandwidth", "check", NULL};
const char *const rb_role_names[] = {"plain", "loaded", "load", "together", NULL};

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

rb_cell rb_cell_blank(rb_pair pair, rb_status status)
{
    rb_cell cell = {.src = pair.src, .dst = pair.dst, .status = (uint16_t)status};
    cell.detail = RB_NONE;
    cell.setup = RB_NO_SETUP;
    cell.min_us = cell.median_us = cell.mean_us = cell.p99_us = cell.p999_us = cell.max_us = NAN;
    cell.stdev_us = cell.gbit_s = cell.worst_gbit_s = NAN;
    cell.interval_pct = cell.lost_pct = cell.off_cpu_pct = NAN;
    return cell;
}

void rb_outcome_blank(rb_outcome *outcome, rb_pair pair, rb_status status)
{
    memset(outcome, 0, sizeof *outcome);
    outcome->cells[0] = rb_cell_blank(pair, status);
    outcome->cells[1] = rb_cell_blank((rb_pair){pair.dst, pair.src}, status);
}
