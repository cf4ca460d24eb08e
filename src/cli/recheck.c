/* --recheck: takes over an earlier run's tests and settings, and finds its suspects in this job. */
#include "cli.h"

static bool is_of_workers(const rb_option *option)
{
    size_t first = offsetof(rb_options, workers);
    return (option->offset >= first && option->offset < first + sizeof(rb_worker_options)) ||
           !strcmp(option->name, "rdma_cm") || !strcmp(option->name, "inline_size");
}

/* Only rank 0 need have the file, so what each rank sets up for itself must be given again. */
static bool adopt_option(rb_options *options, const rb_option *option, const char *then,
                         rb_error *error)
{
    bool given = options->given[option - rb_option_table], of_method = rb_sets_the_method(option);
    RB_AUTO char *now = given ? rb_option_value(options, option) : NULL;
    if (of_method && given && (!then || strcmp(then, now) != 0))
        return rb_fail(error,
                       "its figures would not compare (--%s: %s there, %s here); leave that out",
                       option->name, then ? then : "not given", now);
    bool length = !strcmp(option->name, "iters") || !strcmp(option->name, "duration");
    if (given || !then ||
        (length && (rb_is_given(options, "iters") || rb_is_given(options, "duration"))))
        return true;
    if (is_of_workers(option))
        return rb_fail(error, "it was run with --%s%s%s, which each rank must be given again",
                       option->name, option->type == RB_FLAG ? "" : " ",
                       option->type == RB_FLAG ? "" : then);
    return rb_option_set(options, option, option->type == RB_FLAG ? NULL : then, error);
}

static bool is_adopted(const rb_option *option)
{
    static const char *const others[] = {"gid-index", "pkey_index",   "rails",
                                         "soak",      "expect-ports", NULL};
    return option->group <= RB_PATH_GROUP || rb_name_index(others, option->name) != RB_NONE;
}

static bool adopt(rb_options *options, const rb_result *old, rb_error *error)
{
    const char *tests = rb_result_setting(old, "tests");
    if (rb_patterns[old->pattern].own_host)
        return rb_fail(error, "it is a check of one host; run 'rdmabench check' again");
    RB_EACH (const rb_step, step, old->steps, old->step_count)
        if (step->gpu && !options->tests.gpu)
            return rb_fail(
                error,
                "it tested GPU memory, so each rank must be given --use_cuda or --use_rocm again");
    if (!rb_check_same_method(old, old, error))
        return rb_fail(error, "its flows contend on purpose; run --pattern %s again",
                       rb_pattern_names[old->pattern]);
    if (tests && !options->tests.named_count && !rb_add_tests(&options->tests, tests, error))
        return false;
    for (const rb_option *option = rb_option_table; option->name; option++)
        if (is_adopted(option) &&
            !adopt_option(options, option, rb_result_setting(old, option->name), error))
            return false;
    return rb_options_check(options, error);
}

/* Readings go with the routes that they took, and not with newer ones. */
static bool load_inputs(const rb_options *options, rb_result *old, rb_error *error)
{
    rb_options own = *options;
    if (old->inputs[RB_ROUTES_INPUT].text)
        own.inputs[RB_TOPOLOGY_INPUT] = own.inputs[RB_ROUTES_INPUT] = NULL;
    return rb_load_inputs(&own, old, error);
}

bool rb_recheck_open(rb_recheck *recheck, rb_options *options, rb_result *result, rb_error *error)
{
    rb_result *old = &recheck->result;
    if (!rb_load_result(options->recheck, old, NULL, error) || !load_inputs(options, old, error))
        return false;
    if (!adopt(options, old, error) || !rb_find_owed(old, &recheck->owed, error))
        return rb_fail(error, "cannot recheck %s: %s", options->recheck, error->text);
    /* Routes from before a repair do not go with a capture from after it. */
    for (rb_input_kind kind = RB_LIMITS_INPUT; kind <= RB_BASELINE_INPUT; kind++)
        if (old->inputs[kind].text && (kind != RB_BASELINE_INPUT || recheck->owed.regressed) &&
            (kind != RB_ROUTES_INPUT || !options->inputs[RB_TOPOLOGY_INPUT]))
            rb_result_set_input(result, kind, old->inputs[kind].origin, old->inputs[kind].text);
    return true;
}

/*
 * A port that the earlier run lacks was left out, unless that run had only some hosts on purpose.
 */
static void find_new_ports(const rb_result *old, const rb_cluster *cluster, rb_port_past *past)
{
    rb_host_names names = rb_host_names_open(old);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        bool known =
            rb_host_names_find(&names, cluster->hosts[cluster->ports[i].host].name) != RB_NONE;
        past[i] = (rb_port_past){
            known || !rb_patterns[old->pattern].chosen ? RB_SUSPECT : RB_UNTRIED, .group = RB_NONE};
    }
    rb_host_names_close(&names);
}

/* Returns, by port of the earlier run, whether it is needed and is not in this job. */
static bool *place_owed(const rb_recheck *recheck, const rb_cluster *cluster, rb_plan *plan)
{
    const rb_cluster *before = &recheck->result.cluster;
    RB_AUTO uint32_t *place = rb_find_places(before, cluster);
    bool *absent = rb_alloc(before->port_count, sizeof *absent);
    RB_AUTO bool *refitted = rb_find_refitted(before, cluster);
    for (uint32_t i = 0; i < before->port_count; i++) {
        rb_port_past past = recheck->owed.ports[i];
        if (refitted[i]) /* the bad adapter may have been swapped with this good one */
            past.standing = RB_SUSPECT;
        if (place[i] < cluster->driven_count)
            plan->past[place[i]] = past;
        else
            absent[i] = past.standing == RB_SUSPECT;
    }
    RB_EACH (const rb_pair, pair, recheck->owed.pairs, recheck->owed.pair_count) {
        uint32_t a = place[pair->src], b = place[pair->dst];
        absent[pair->src] |= a >= cluster->driven_count;
        absent[pair->dst] |= b >= cluster->driven_count;
        if (RB_MAX(a, b) >= cluster->driven_count)
            continue;
        rb_pair workers = {cluster->ports[a].worker, cluster->ports[b].worker};
        *RB_APPEND(plan->listed, plan->listed_count) = workers;
        if (pair < recheck->owed.pairs + recheck->owed.surveyed_count)
            *RB_APPEND(plan->surveyed, plan->surveyed_count) = workers;
    }
    RB_EACH (const rb_pair, pair, recheck->owed.controls, recheck->owed.control_count)
        if (RB_MAX(place[pair->src], place[pair->dst]) < cluster->driven_count)
            *RB_APPEND(plan->listed, plan->listed_count) = (rb_pair){
                cluster->ports[place[pair->src]].worker, cluster->ports[place[pair->dst]].worker};
    return absent;
}

/* A sign-off takes no port for repaired on the word of one pair. */
static bool has_partners(const rb_cluster *before, const rb_cluster *cluster, const rb_plan *plan)
{
    for (uint32_t i = 0; before->host_count > 2 && i < cluster->driven_count; i++) {
        uint32_t others = 0;
        for (uint32_t j = 0; others < 2 && j < cluster->driven_count; j++)
            others += cluster->ports[j].host != cluster->ports[i].host;
        if (plan->past[i].standing == RB_SUSPECT && others < 2)
            return false;
    }
    return true;
}

static void place_failed_legs(const rb_recheck *recheck, rb_plan *plan, rb_result *result)
{
    const rb_failed_leg *missed =
        rb_cross_failed_legs(&recheck->owed.legs, result, &plan->listed, &plan->listed_count);
    RB_AUTO rb_text words = {0};
    if (!missed)
        return;
    rb_text_add(&words,
                "By the routes, no pair of this job leaves %s by the cable that "
                "failed (%s); add hosts, or route anew",
                missed->name.text, missed->cable.text);
    rb_result_add_note(result, RB_NOTE_UNPAIRED, RB_NONE, result->started_ms, words.data);
}

static bool has_host(const rb_result *result, const rb_cluster *before, uint32_t port)
{
    rb_host_names names = rb_host_names_open(result);
    uint32_t host = rb_host_names_find(&names, before->hosts[before->ports[port].host].name);
    rb_host_names_close(&names);
    return host != RB_NONE;
}

bool rb_recheck_plan(const rb_recheck *recheck, rb_result *result, rb_plan *plan, rb_error *error)
{
    const rb_result *old = &recheck->result;
    const rb_cluster *cluster = &result->cluster;
    if (!rb_check_same_cluster(&old->cluster, cluster, error))
        return rb_fail(error, "cannot recheck %s in this job: %s", old->file, error->text);
    free(plan->past);
    free(plan->listed);
    free(plan->surveyed);
    plan->listed = plan->surveyed = NULL;
    plan->listed_count = plan->surveyed_count = 0;
    plan->rechecked_load = recheck->owed.load;
    plan->past = rb_alloc(cluster->port_count, sizeof *plan->past);
    find_new_ports(old, cluster, plan->past);
    RB_AUTO bool *absent = place_owed(recheck, cluster, plan);
    place_failed_legs(recheck, plan, result);
    RB_AUTO uint32_t *ports = rb_alloc(old->cluster.port_count, sizeof *ports);
    RB_AUTO rb_text names = {0};
    uint32_t count = 0;
    for (uint32_t i = 0; i < old->cluster.port_count; i++)
        if (absent[i])
            ports[count++] = i;
    rb_text_add(&names, "These were to be measured again, and are not in this job: ");
    rb_list_ports(&names, &old->cluster, ports, count, false);
    bool any = plan->listed_count;
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        any |= plan->past[i].standing == RB_SUSPECT;
    if (!any && count)
        return rb_fail(error, "cannot recheck %s. %s; %s", old->file, names.data,
                       has_host(result, &old->cluster, *ports)
                           ? "see 'rdmabench devices' for whether they are gone or left out"
                           : "launch on their hosts and two or three good ones");
    if (!has_partners(&old->cluster, cluster, plan))
        return rb_fail(error,
                       "cannot recheck %s: one partner is too few to show that a port is good; add "
                       "two or three good hosts to this job",
                       old->file);
    if (count)
        rb_result_add_note(result, RB_NOTE_UNPAIRED, RB_NONE, result->started_ms, names.data);
    RB_AUTO char *held = rb_held_text(&recheck->owed.held, old, cluster);
    rb_result_set_input(result, RB_HELD_INPUT, old->file, held);
    return any ||
           rb_fail(error,
                   "%s has no port or pair that failed, was warned of or was left out, so there is "
                   "nothing to recheck; %s",
                   old->file,
                   old->pattern == RB_RECHECK
                       ? "for what its job lacked, recheck the first result again"
                       : "if a host was absent from it, add that host to this job; if a capture "
                         "showed a slow cable, run the test again with a new one");
}

void rb_recheck_close(rb_recheck *recheck)
{
    rb_result_free(&recheck->result);
    rb_owed_free(&recheck->owed);
}
