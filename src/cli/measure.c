/* The commands that open ports, as rank 0 sees them. */
#include "cli.h"

typedef struct {
    rb_coordinator *coordinator;
    rb_plan plan;
    rb_steps steps;
    rb_result result;
    rb_old_outputs old_outputs;
    rb_options options; /* as given, and what a recheck has taken over */
    rb_recheck recheck;
    char *pairs; /* the text of that file */
} job;

static void mark_outputs(job *own, const rb_options *options)
{
    rb_error error; /* prepare() reports it */
    if (rb_measures(options) && !options->dry_run && !own->old_outputs.marked &&
        rb_check_output_names(options, &error))
        rb_mark_outputs(options, "it is still under way, or was killed", &own->old_outputs);
}

static int refuse(job *own, const rb_options *options, const rb_error *error)
{
    if (own->old_outputs.marked)
        rb_mark_outputs(options, error->text, &own->old_outputs);
    rb_release_outputs(options, &own->old_outputs, !rb_hosts_have_failed(own->coordinator));
    return rb_refuse(error);
}

/* Gives the workers their ports, and checks the tests against those. It sends nothing. */
static bool plan_run(job *own, const rb_options *options, rb_error *error)
{
    rb_result *result = &own->result;
    const rb_caps *caps = rb_open_ports(own->coordinator, result, error);
    free(own->steps.steps);
    own->steps.steps = NULL;
    bool planned =
        caps &&
        (!options->pairs || rb_load_pairs(options->pairs, own->pairs, result, &own->plan, error)) &&
        (!options->root ||
         rb_find_worker(&result->cluster, options->root, &own->plan.root, error) ||
         rb_fail(error, "--root: %s", error->text)) &&
        (!options->recheck || rb_recheck_plan(&own->recheck, result, &own->plan, error)) &&
        (!rb_measures(options) ||
         (rb_plan_steps(&options->tests, &own->plan, caps, result, &own->steps, error) &&
          rb_check_limit_options(options, result, error))) &&
        rb_register_buffers(own->coordinator, &own->steps, error);
    if (planned && options->recheck)
        rb_note_recheck(&own->recheck, &own->plan, result);
    return planned;
}

/* A port that is named may be one that would get no rank. */
static bool names_devices(const char *text)
{
    RB_AUTO char *copy = rb_strdup(text ? text : "");
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        size_t words = 0;
        line = rb_plain_row(line);
        if (strpbrk(line, ":*"))
            return true;
        while (*rb_next_word(&line, RB_BLANKS ",;"))
            words++;
        if (words == 4)
            return true;
    }
    return false;
}

/* What decides which ports the ranks drive. */
static bool read_choices(job *own, char **argv, rb_error *error)
{
    rb_options *options = &own->options;
    if (options->recheck && !rb_recheck_open(&own->recheck, options, &own->result, error))
        return false;
    own->plan = options->plan;
    rb_record_settings(options, argv, &own->result);
    return !options->pairs ||
           (own->pairs = rb_read_text_file(options->pairs, RB_PAIRS_MAX_BYTES, error));
}

static bool take_stock(job *own, const rb_options *options, rb_error *error)
{
    const rb_input *given = &own->result.inputs[RB_LIMITS_INPUT];
    rb_limits limits = {0};
    if (given->text && !rb_limits_parse(given->text, given->origin, &limits, error))
        return false;
    rb_port_request request = {rb_is_acceptance(&options->tests) || options->recheck ||
                                   names_devices(own->pairs) || names_devices(options->root),
                               .every_model = rb_patterns[options->tests.pattern].listed,
                               .own_host = options->command == RB_CHECK_COMMAND,
                               .rechecked = options->recheck ? &own->recheck.result : NULL};
    rb_result earlier = {0};
    /* A file that cannot be read is refused when it is opened to be resumed. */
    if (options->resume && rb_load_header(options->resume, &earlier))
        request.earlier = &earlier.cluster;
    rb_take_stock(own->coordinator, request, &limits.contract, options->expected_ports);
    rb_result_free(&earlier);
    rb_limits_free(&limits);
    return true;
}

static bool prepare(job *own, const rb_options *options, char **argv, rb_error *error)
{
    rb_error why;
    bool chosen = !argv || read_choices(own, argv, &why);
    return rb_meet_ranks(own->coordinator, &own->result, error) &&
           (chosen || rb_fail(error, "%s", why.text)) && rb_check_outputs(options, error) &&
           (!rb_is_live(options) ||
            rb_ask_subnets(rb_keep_workers_waiting, own->coordinator, error)) &&
           rb_load_inputs(options, &own->result, error) && take_stock(own, options, error) &&
           plan_run(own, options, error);
}

/* What the ports reach may change the plan, and so the head of the result file. */
static bool find_fabric(job *own, const rb_options *options, rb_store *store, rb_error *error)
{
    rb_probed probed;
    bool changed = false;
    while ((probed = rb_probe_fabric(own->coordinator, &own->steps, &own->plan)) == RB_PLAN_AGAIN) {
        rb_store_pause(store);
        changed = true;
        if (!plan_run(own, options, error))
            return false;
    }
    return options->resume || (!changed && probed == RB_AS_PLANNED) ||
           rb_store_restart(store, &own->result, error);
}

static int measure(job *own, const rb_options *options)
{
    rb_error error, closing;
    rb_store store;
    bool started = rb_store_open(&store, options, &own->result, &error) &&
                   find_fabric(own, options, &store, &error);
    if (started && options->outputs[RB_MATRIX] && !rb_is_special(options->outputs[RB_MATRIX]))
        rb_write_matrices(options->outputs[RB_MATRIX],
                          &own->result); /* so that no earlier figure stays */
    if (started) {
        rb_announce(options, &own->plan, &own->result, &own->steps);
        rb_measure(own->coordinator, &own->steps, &own->plan, &options->passes, store.saver);
        rb_read_suspect_cables(&own->result);
    }
    bool saved = rb_store_close(&store, &own->result, &closing);
    if (!started)
        return refuse(own, options, &error);
    if (!saved)
        rb_refuse(&closing);
    return rb_conclude(options, &own->result, saved);
}

int rb_measure_command(const rb_options *given, char **argv, const char *problem)
{
    RB_AUTO char *shared = problem ? rb_strdup("") : rb_shared_settings(given);
    job own = {.options = *given};
    const rb_options *options = &own.options;
    bool alone = given->command == RB_CHECK_COMMAND;
    /*
     * Where the launcher tells which rank this is, do not wait for MPI, which a dead host can hang.
     */
    if (!problem && (alone || !rb_launcher_rank()))
        mark_outputs(&own, options);
    own.coordinator = rb_join_job(alone ? NULL : &rb_mpi_backend, &given->workers,
                                  options->timeouts, shared, problem);

    if (!own.coordinator)
        return EXIT_SUCCESS;
    if (!problem)
        mark_outputs(&own, options);
    rb_error error;
    int status;
    if (!prepare(&own, options, problem ? NULL : argv, &error))
        status = refuse(&own, options, &error);
    else if (!rb_measures(options))
        status = rb_conclude(options, &own.result, true);
    else if (options->dry_run && !own.result.step_count)
        status = rb_refuse(&(rb_error){"no port is active; see 'rdmabench devices'"});
    else if (options->dry_run)
        status = rb_print_plan(options, &own.plan, &own.result, &own.steps);
    else
        status = measure(&own, options);
    rb_release_outputs(options, &own.old_outputs, false);
    rb_end_job(own.coordinator, status);
    rb_result_free(&own.result);
    free(own.steps.steps);
    free(own.plan.listed);
    free(own.plan.surveyed);
    free(own.plan.past);
    free(own.pairs);
    rb_recheck_close(&own.recheck);
    return status;
}
