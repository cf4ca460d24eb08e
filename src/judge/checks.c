/* The table of checks. */
#include "check.h"

const char *const rb_source_names[] = {NULL,          "like_pairs", "like_ports",
                                       "other_flows", "limit",      "port_rate",
                                       "own_mean",    "own_best",   "baseline"};

const rb_check rb_checks[RB_CHECKS] = {
#define CHECK(id, name, kind, severity, priority, ...) \
    {RB_CHECK_##id, #name, kind, &rb_##name##_check, severity, priority, __VA_ARGS__},
#include "rdmabench/checks.def"
#undef CHECK
};

rb_causes rb_causes_before_cells(const rb_context *context)
{
    rb_judging work = {.context = context};
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS)
        if (check->before_cells)
            check->code->accuse(&work, check);
    return work.causes;
}
