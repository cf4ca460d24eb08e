/* The commands that run under a launcher, as rank 0 sees them. */
#include "cli.h"

static int print_plan(const rb_result *result, const rb_steps *steps, double soak_s)
{
    double total_s = 0;
    printf("Plan: %s over %u ranks\n\n%-12s %-9s %10s %10s %8s %12s\n",
           rb_pattern_names[result->pattern], result->cluster.rank_count, "test", "transport",
           "size", "pairs", "rounds", "time");
    for (uint32_t i = 0; i < result->step_count; i++) {
        const rb_step *step = &result->steps[i];
        const rb_step_plan *plan = &steps->steps[i];
        if (step->role == RB_LOAD)
            continue;
        total_s += plan->seconds;
        printf("%-12s %-9s %10s %10" PRIu64 " %8" PRIu64 " %12s%s\n", step->test,
               rb_transport_names[step->transport], rb_size_text(step->size).text,
               plan->workload.jobs, plan->workload.batches, rb_time_text(plan->seconds).text,
               step->role == RB_LOADED ? "  under load" : "");
        if (*plan->skipped.text)
            printf("  skipped where it must be: %s\n", plan->skipped.text);
    }
    printf("\nEach rank registers %" PRIu64 " KiB.\n",
           (steps->need.strict + steps->need.stream) >> 10);
    printf("Estimated time: %s, on a healthy fabric and without retests. Nothing was sent.\n",
           rb_time_text(fmax(total_s, soak_s)).text);
    return fflush(stdout) ? RB_EXIT_USAGE : EXIT_SUCCESS;
}

typedef struct {
    rb_coordinator *coordinator;
    rb_plan plan;
    rb_steps steps;
    rb_result result;
} job;

static int measure(job *own, const rb_options *options)
{
    rb_error error, closing;
    rb_store store;
    bool started = rb_store_open(&store, options, &own->result, &error);
    if (started)
        rb_measure(own->coordinator, &own->steps, &own->plan, &options->passes, store.saver);
    bool saved = rb_store_close(&store, &closing);
    if (!started)
        return rb_refuse(&error);
    if (!saved)
        rb_refuse(&closing);
    return rb_conclude(options, &own->result, saved);
}

/* Checks the options and inputs against the hosts, and gets the workers ready. It sends nothing. */
static bool prepare(job *own, const rb_options *options, rb_error *error)
{
    rb_result *result = &own->result;
    const rb_caps *caps = rb_open_ports(own->coordinator, result, error);
    return caps && rb_check_outputs(options, error) && rb_load_inputs(options, result, error) &&
           (!options->pairs || rb_load_pairs(options->pairs, result, &own->plan, error)) &&
           (options->command != RB_MEASURE_COMMAND ||
            (rb_plan_steps(&options->tests, &own->plan, caps, result, &own->steps, error) &&
             rb_check_limit_options(options, result, error))) &&
           rb_register_buffers(own->coordinator, &own->steps, error);
}

int rb_measure_command(const rb_options *options, char **argv, const char *problem)
{
    RB_AUTO char *shared = problem ? rb_strdup("") : rb_shared_settings(options);
    job own = {rb_join_job(&rb_mpi_backend, &options->workers, options->timeouts, shared, problem),
               .plan = options->plan};

    if (!own.coordinator)
        return EXIT_SUCCESS;
    if (!problem)
        rb_record_settings(options, argv, &own.result);
    rb_error error;
    int status;
    if (!prepare(&own, options, &error))
        status = rb_refuse(&error);
    else if (options->command == RB_DEVICES_COMMAND)
        status = rb_conclude(options, &own.result, true);
    else if (options->dry_run)
        status = print_plan(&own.result, &own.steps, options->passes.soak_s);
    else
        status = measure(&own, options);
    rb_end_job(own.coordinator, status);
    rb_result_free(&own.result);
    free(own.steps.steps);
    free(own.plan.listed);
    return status;
}
