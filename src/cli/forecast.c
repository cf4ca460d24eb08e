/* Says what a run will do, and how long that takes: for --dry-run, and before a long run. */
#include "cli.h"

static const double LONG_S = 60;

/* "" unless the same tests with that pattern would save much time. */
static rb_label cover_words(const rb_options *options, const rb_plan *plan, const rb_result *result,
                            const rb_steps *steps)
{
    double planned_s = rb_planned_s(result, steps);
    if (result->pattern != RB_ALL_PAIRS || planned_s < LONG_S || options->passes.soak_s > 0)
        return (rb_label){""};
    rb_test_choice choice = options->tests;
    choice.pattern = RB_COVER;
    rb_result other = {.cluster = result->cluster};
    memcpy(other.inputs, result->inputs, sizeof other.inputs);
    rb_steps its;
    rb_error error;
    double cover_s = rb_plan_steps(&choice, plan, steps->caps, &other, &its, &error)
                         ? rb_planned_s(&other, &its)
                         : INFINITY;
    free(its.steps);
    free(other.steps);
    return cover_s > planned_s / 2
               ? (rb_label){""}
               : rb_label_of(" --pattern cover would take %s, with a few partners for each port.",
                             rb_time_text(cover_s).text);
}

void rb_announce(const rb_options *options, const rb_plan *plan, const rb_result *result,
                 const rb_steps *steps)
{
    double planned_s = fmax(rb_planned_s(result, steps), options->passes.soak_s);
    if (planned_s >= LONG_S && !options->resume)
        fprintf(stderr, "rdmabench: this run will take about %s.%s\n", rb_time_text(planned_s).text,
                cover_words(options, plan, result, steps).text);
}

int rb_print_plan(const rb_options *options, const rb_plan *planned, const rb_result *result,
                  const rb_steps *steps)
{
    printf("Plan: %s over %u ranks, on %u ports\n\n%-12s %-9s %10s %10s %8s %12s\n",
           rb_pattern_names[result->pattern], result->cluster.rank_count,
           result->cluster.driven_count, "test", "transport", "size", "pairs", "rounds", "time");
    for (uint32_t i = 0; steps->steps && i < result->step_count; i++) {
        const rb_step *step = &result->steps[i];
        const rb_step_plan *plan = &steps->steps[i];
        if (step->role == RB_LOAD || (rb_is_load_phase(step) && !plan->workload.jobs))
            continue;
        printf("%-12s %-9s %10s %10" PRIu64 " %8" PRIu64 " %12s%s%s%s\n", step->test,
               rb_transport_names[step->transport], rb_size_text(step->size).text,
               plan->workload.jobs, plan->workload.batches, rb_time_text(plan->seconds).text,
               step->role == RB_LOADED        ? "  under load"
               : step->role == RB_ALL_AT_ONCE ? "  all at once"
                                              : "",
               step->gpu ? "  GPU memory" : "", rb_qps_words(step).text);
        if (*plan->skipped.text)
            printf("  skipped where it must be: %s\n", plan->skipped.text);
    }
    putchar('\n');
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_NARROWED)
            rb_say(stdout, "Note: %s.", note->text);
    for (size_t gpu = 0; gpu < RB_COUNT(steps->need.bytes); gpu++)
        if (steps->need.bytes[gpu][RB_STRICT_BUFFER] || steps->need.bytes[gpu][RB_STREAM_BUFFER])
            printf("Each %s registers %" PRIu64 " KiB%s.\n", rb_worker_noun(&result->cluster),
                   (steps->need.bytes[gpu][RB_STRICT_BUFFER] +
                    steps->need.bytes[gpu][RB_STREAM_BUFFER]) >>
                       10,
                   gpu ? " of GPU memory" : "");
    printf("Estimated time: %s, on a healthy fabric and without retests%s.%s Nothing was sent.\n",
           rb_time_text(fmax(rb_planned_s(result, steps), options->passes.soak_s)).text,
           result->cluster.ports[0].info.fabric == RB_ROCE
               ? ", or the flow labels between leaves, which take up to another --retest-budget"
               : "",
           cover_words(options, planned, result, steps).text);
    return fflush(stdout) ? RB_EXIT_USAGE : EXIT_SUCCESS;
}
