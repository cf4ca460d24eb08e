/* Whether the figures of two runs can stand beside each other. */
#include "check.h"

bool rb_checks_less_data(const rb_result *result, const rb_result *than)
{
    return rb_result_setting(than, "verify") && !rb_result_setting(result, "verify");
}

bool rb_check_same_method(const rb_result *a, const rb_result *b, rb_error *error)
{
    const rb_result *runs[] = {a, b};
    if (rb_patterns[a->pattern].own_host != rb_patterns[b->pattern].own_host)
        return rb_fail(error, "they used different methods: one is a check of one host, which says "
                              "nothing of the way to others");
    for (size_t i = 0; i < RB_COUNT(runs); i++)
        if (rb_patterns[runs[i]->pattern].contends || rb_patterns[runs[i]->pattern].under_load)
            return rb_fail(error,
                           "they used different methods: the flows of --pattern %s contend on "
                           "purpose, so report that run by itself",
                           rb_pattern_names[runs[i]->pattern]);
    if (rb_checks_less_data(b, a))
        return rb_fail(error, "they used different methods: only one has --verify");
    RB_EACH (const rb_step, step, a->steps, a->step_count) {
        const rb_step *other = NULL;
        bool shared = false;
        RB_EACH (const rb_step, again, b->steps, b->step_count) {
            if (step->kind == RB_CHECK || strcmp(step->test, again->test) != 0)
                continue;
            uint32_t same = rb_find_step(a, again);
            other = again;
            shared |= same != RB_NONE;
            if (same != RB_NONE &&
                rb_has_other_method(b, again, rb_step_methods(a, &a->steps[same])))
                return rb_fail(error,
                               "they used different methods: %s proved arrival in another way",
                               step->test);
        }
        if (other && !shared)
            return rb_fail(
                error, "they used different methods: one has %s on %s%s, and the other %s on %s%s",
                rb_step_title(step).text, rb_transport_names[step->transport],
                step->bidirectional ? " both ways" : "", rb_step_title(other).text,
                rb_transport_names[other->transport], other->bidirectional ? " both ways" : "");
    }
    return true;
}
