/* Lists a run's tests and sizes, checks each against every port, and estimates their time. */
#include "rdmabench/plan.h"

enum {
    SMALLEST_LOAD = 64 << 10,
    LARGEST_OF_ALL = 8 << 20,
    PASSES_HELD = 4 /* of a soak: the current one, and the worst by each figure */
};

static bool is_named(const rb_test_choice *choice, const rb_kernel *kernel)
{
    for (uint32_t i = 0; i < choice->named_count; i++)
        if (choice->named[i] == kernel)
            return true;
    return false;
}

uint32_t rb_chosen_tests(const rb_test_choice *choice, const rb_kernel **tests)
{
    const rb_kernel *ping = rb_kernel_find("ping");
    bool contends = rb_patterns[choice->pattern].contends;
    bool loaded = rb_patterns[choice->pattern].under_load;
    uint32_t count = 0;
    if (choice->soak ? !is_named(choice, ping) : !choice->named_count && !contends && !loaded)
        tests[count++] = ping;
    for (uint32_t i = 0; i < choice->named_count; i++)
        tests[count++] = choice->named[i];
    if (!choice->named_count && !contends)
        tests[count++] = rb_kernel_find("write_lat");
    if (!choice->named_count && !loaded)
        tests[count++] = rb_kernel_find("write_bw");
    return count;
}

static rb_step *add_step(rb_result *result, const rb_test_choice *choice, const rb_kernel *kernel,
                         uint64_t size)
{
    rb_step *step = RB_APPEND(result->steps, result->step_count);
    RB_SET(step->test, "%s", kernel->name);
    step->kind = kernel->kind;
    step->transport = kernel->kind == RB_CHECK ? RB_RC : (rb_transport)choice->options.transport;
    step->size = size;
    step->bidirectional = kernel->kind == RB_BANDWIDTH &&
                          (choice->options.bidirectional || rb_patterns[choice->pattern].both_ways);
    step->from_dst = kernel->op == RB_READ && kernel->kind != RB_CHECK;
    step->half_round_trip = kernel->kind == RB_LATENCY && kernel->follow;
    return step;
}

static bool fills(const rb_test_choice *choice)
{
    return !choice->named_count && !choice->sizes.count && !choice->all_sizes;
}

static rb_sizes sizes_of(const rb_test_choice *choice, const rb_kernel *kernel, const rb_caps *caps)
{
    rb_transport transport =
        kernel->kind == RB_CHECK ? RB_RC : (rb_transport)choice->options.transport;
    bool own_size =
        kernel->op == RB_ATOMIC || (kernel->kind == RB_CHECK && !is_named(choice, kernel));
    if (choice->sizes.count && !own_size)
        return choice->sizes;
    if (!choice->all_sizes || own_size)
        return (rb_sizes){{rb_default_size(kernel, transport, fills(choice), caps)}, 1};
    rb_sizes sizes = {0};
    uint64_t largest = RB_MIN(transport == RB_UD ? caps->mtu : caps->max_message, LARGEST_OF_ALL);
    for (uint64_t size = 2; size <= largest; size *= 2)
        sizes.bytes[sizes.count++] = size;
    return sizes;
}

static void list_tests(const rb_test_choice *choice, const rb_caps *caps, rb_result *result)
{
    const rb_kernel *tests[RB_MAX_TESTS + 1];
    uint32_t count = rb_chosen_tests(choice, tests);
    bool loaded = rb_patterns[choice->pattern].under_load;
    for (uint32_t i = 0; i < count; i++) {
        rb_sizes sizes = sizes_of(choice, tests[i], caps);
        bool sweeps = tests[i]->kind == RB_BANDWIDTH && choice->qps.count > 1;
        for (uint32_t j = 0; j < sizes.count * (sweeps ? choice->qps.count : 1); j++) {
            uint64_t size = sizes.bytes[j % sizes.count];
            add_step(result, choice, tests[i], size)->qps =
                sweeps ? (uint32_t)choice->qps.bytes[j / sizes.count] : 0;
            if (loaded && tests[i]->kind == RB_LATENCY)
                add_step(result, choice, tests[i], size)->role = RB_LOADED;
        }
    }
    if (!loaded)
        return;
    const rb_kernel *stream = rb_kernel_find("write_bw");
    rb_step *load = add_step(result, choice, stream, rb_default_size(stream, RB_RC, true, caps));
    load->role = RB_LOAD;
    load->transport = RB_RC;
    load->bidirectional = true;
}

static void repeat_step(rb_result *result, uint32_t index, rb_role role, bool gpu)
{
    rb_step step = result->steps[index];
    step.bidirectional |= role == RB_ALL_AT_ONCE;
    step.role = role;
    step.gpu = gpu;
    *RB_APPEND(result->steps, result->step_count) = step;
}

/* Tests that nobody has named run on host memory too, which tells a port's fault from its GPU's. */
static void list_steps(const rb_test_choice *choice, const rb_caps *caps, rb_result *result)
{
    const rb_pattern_traits *pattern = &rb_patterns[choice->pattern];
    bool both = !choice->named_count && !pattern->under_load;
    list_tests(choice, caps, result);
    if (pattern->own_host && result->cluster.driven_count > 1)
        repeat_step(result, result->step_count - 1, RB_ALL_AT_ONCE, false);
    for (uint32_t i = 0, count = choice->gpu ? result->step_count : 0; i < count; i++) {
        if (!both)
            result->steps[i].gpu = true;
        else if (result->steps[i].kind != RB_LATENCY)
            repeat_step(result, i, result->steps[i].role, true);
    }
}

static bool has_load_phases(const rb_test_choice *choice, const rb_plan *plan)
{
    const rb_pattern_traits *pattern = &rb_patterns[choice->pattern];
    const rb_test_options *options = &choice->options;
    return rb_is_acceptance(choice) && !choice->no_load && !pattern->contends &&
           !pattern->under_load && (!pattern->chosen || plan->rechecked_load != RB_PLAIN) &&
           !plan->concurrency && options->transport == RB_RC && !options->with_immediate &&
           !options->verify && choice->qps.count < 2;
}

/* They repeat the largest stream of host memory, under names that no script takes for its rows. */
static void add_load_phases(const rb_test_choice *choice, const rb_plan *plan, const rb_caps *caps,
                            rb_result *result)
{
    rb_role last = plan->rechecked_load == RB_HOST_LOAD ? RB_HOST_LOAD : RB_INCAST_LOAD;
    uint64_t size = 0;
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        size = step->kind == RB_BANDWIDTH ? RB_MAX(size, step->size) : size;
    /* A software device's ports share the cores that do their work. */
    for (rb_role role = caps->software ? RB_INCAST_LOAD : RB_HOST_LOAD; role <= last; role++) {
        if (size < SMALLEST_LOAD || result->cluster.host_count < (role == RB_HOST_LOAD ? 2U : 3U))
            return;
        rb_step *step = add_step(result, choice, rb_kernel_find("write_bw"), size);
        RB_SET(step->test, "%s", role == RB_HOST_LOAD ? "load_bw" : "incast_bw");
        step->role = role;
        step->bidirectional = role == RB_HOST_LOAD;
    }
}

rb_resolution rb_resolve_job(const rb_steps *steps, rb_job job, rb_pair_settings *settings,
                             rb_error *why)
{
    rb_caps caps = rb_caps_shared(&steps->caps[job.pair.src], &steps->caps[job.pair.dst]);
    return rb_pair_resolve(steps->options, &steps->steps[job.step].test, &caps, settings, why);
}

double rb_planned_s(const rb_result *result, const rb_steps *steps)
{
    double seconds = 0;
    RB_EACH (const rb_step_plan, step, steps->steps, steps->steps ? result->step_count : 0)
        seconds += step->seconds;
    return seconds;
}

/* Returns how many workers can run the step, or RB_NONE if an option must be refused. */
static uint32_t check_step(rb_steps *steps, const rb_result *result, uint32_t index, rb_tree tree,
                           rb_error *error)
{
    const rb_step *step = &result->steps[index];
    rb_step_plan *plan = &steps->steps[index];
    uint32_t able = 0;
    for (uint32_t worker = 0; worker < result->cluster.worker_count; worker++) {
        const rb_port *port = rb_port_of(&result->cluster, worker);
        if (!port->info.active)
            continue;
        rb_pair_settings pair;
        rb_error why;
        rb_resolution resolution =
            rb_resolve_job(steps, (rb_job){index, {worker, worker}}, &pair, &why);
        if (resolution != RB_READY && (resolution == RB_REFUSED || !*plan->skipped.text))
            rb_fail(&plan->skipped, "%s at %s cannot run on %s: %s%s", step->test,
                    rb_size_text(step->size).text, rb_worker_label(&result->cluster, worker).text,
                    port->info.unsupported ? "EFA is not supported, since " : "",
                    step->gpu && *port->info.gpu.error ? port->info.gpu.error : why.text);
        if (resolution == RB_REFUSED) {
            *error = plan->skipped;
            return RB_NONE;
        }
        if (resolution == RB_READY)
            rb_pair_need(&pair, &steps->need);
        if (resolution == RB_READY && !able++ && plan->workload.batches)
            plan->seconds =
                (double)plan->workload.batches *
                rb_batch_s(&result->cluster, port, tree, &pair,
                           (double)plan->workload.jobs / (double)plan->workload.batches);
    }
    return able;
}

/* Leaves in `shared` what all active ports can do. */
static bool check_ports(const rb_result *result, const rb_caps *caps, rb_caps *shared,
                        rb_error *error)
{
    const rb_cluster *cluster = &result->cluster;
    uint32_t active = 0, of_fabric[RB_IWARP + 1] = {0}, most = 0;
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++) {
        const rb_port_info *port = &rb_port_of(cluster, worker)->info;
        of_fabric[port->fabric]++;
        most = RB_MAX(most, of_fabric[port->fabric]);
        if (port->active)
            *shared = active++ ? rb_caps_shared(shared, &caps[worker]) : caps[worker];
    }
    if (cluster->worker_count < 2)
        return rb_fail(error,
                       "one rank has nobody to measure with. Start two or more, as in "
                       "'mpirun -np 2 rdmabench', with the mpirun of the MPI that it was "
                       "built with (%s)",
                       result->mpi_version);
    if (most < 2)
        return rb_fail(
            error, "%s is %s and %s is %s, so they cannot be paired; choose with -d",
            rb_port_label(cluster, 0).text, rb_fabric_names[cluster->ports[0].info.fabric],
            rb_port_label(cluster, 1).text, rb_fabric_names[cluster->ports[1].info.fabric]);
    if (rb_patterns[result->pattern].under_load && cluster->driven_count < 4)
        return rb_fail(error,
                       "loaded-latency needs 4 ports, two to measure and two to stream; "
                       "the ranks have %u",
                       cluster->driven_count);
    return true;
}

/* Returns the batches of all steps. */
static uint64_t count_work(const rb_result *result, const rb_plan *plan, rb_steps *steps)
{
    rb_batcher batcher;
    rb_batcher_open(&batcher, result, plan);
    RB_AUTO uint32_t *island = rb_find_islands(&result->cluster, plan);
    uint64_t batches = 0;
    for (uint32_t i = 0; i < result->step_count; i++) {
        steps->steps[i].workload = rb_count_work(result, plan, island, i, &batcher);
        batches += steps->steps[i].workload.batches;
        steps->cells += steps->steps[i].workload.jobs << result->steps[i].bidirectional;
    }
    rb_batcher_close(&batcher);
    return batches;
}

bool rb_plan_steps(const rb_test_choice *choice, const rb_plan *plan, const rb_caps *caps,
                   rb_result *result, rb_steps *steps, rb_error *error)
{
    rb_caps shared = {0};
    *steps = (rb_steps){&choice->options, .caps = caps};
    result->pattern = (rb_pattern)choice->pattern;
    result->acceptance = rb_is_acceptance(choice);
    bool any_active = false;
    for (uint32_t port = 0; port < result->cluster.driven_count; port++)
        any_active |= result->cluster.ports[port].info.active;
    if (!any_active) /* the run has no steps, and its verdict fails the ports */
        return true;
    if (!check_ports(result, caps, &shared, error))
        return false;
    list_steps(choice, &shared, result);
    if (has_load_phases(choice, plan))
        add_load_phases(choice, plan, &shared, result);
    if (result->step_count > RB_MOST_STEPS)
        return rb_fail(error, "the tests, sizes and -q make %u steps, and the limit is %d",
                       result->step_count, RB_MOST_STEPS);
    steps->steps = rb_alloc(result->step_count, sizeof *steps->steps);
    uint64_t batches = count_work(result, plan, steps);
    steps->cells *= choice->soak ? PASSES_HELD : 1;
    if (steps->cells > (uint64_t)RB_MOST_CELLS / 10 * 9) /* the rest is for retests */
        return rb_fail(error,
                       "the run would hold %" PRIu64
                       " measurements, and a result has room for %d with its retests; use fewer "
                       "sizes, or --pattern cover",
                       steps->cells, RB_MOST_CELLS);
    bool anything = false;
    for (uint32_t i = 0; i < result->step_count; i++) {
        const rb_step *step = &result->steps[i];
        const rb_kernel *kernel = rb_kernel_find(rb_is_load_phase(step) ? "write_bw" : step->test);
        bool fans = rb_patterns[result->pattern].fans && step->kind == RB_BANDWIDTH;
        steps->steps[i].test = (rb_test){
            kernel,
            step->size,
            step->transport,
            step->role,
            step->bidirectional,
            step->gpu,
            rb_patterns[result->pattern].own_host,
            .fill = fills(choice) || step->role == RB_LOAD,
            .added_check = !is_named(choice, kernel),
            .qps = step->qps,
            .peers =
                fans ? RB_MAX(RB_MIN(rb_peers_of(plan), result->cluster.driven_count - 1), 1) : 0,
            .together = rb_step_runs_together(result, step),
            .batches = batches};
        uint32_t able = check_step(
            steps, result, i, rb_tree_of(result->cluster.rank_count, choice->tree_width), error);
        if (able == RB_NONE)
            return false;
        anything |= able && !rb_is_load(step);
    }
    if (!anything)
        return rb_fail(error, "%s", steps->steps[0].skipped.text);
    return batches || rb_fail(error, "no two ranks can be paired; %s",
                              rb_launch_advice(&result->cluster).text);
}
