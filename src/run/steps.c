/* Lists a run's tests and sizes, checks each against every port, and estimates their time. */
#include "deadlines.h"
#include "director.h"

#include "rdmabench/judge.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    LARGEST_OF_ALL = 8 << 20,
    PASSES_HELD = 4 /* of a soak: the current one, and the worst by each figure */
};

static bool is_named(const rb_wishes *wishes, const rb_kernel *kernel)
{
    for (uint32_t i = 0; i < wishes->test_count; i++)
        if (wishes->tests[i] == kernel)
            return true;
    return false;
}

uint32_t rb_wished_tests(const rb_wishes *wishes, const rb_kernel **tests)
{
    const rb_kernel *ping = rb_kernel_find("ping");
    bool contends = wishes->pattern == RB_BISECTION || wishes->pattern == RB_INCAST;
    bool loaded = wishes->pattern == RB_LOADED_LATENCY;
    uint32_t count = 0;
    if (wishes->plan.soak_s > 0 ? !is_named(wishes, ping)
                                : !wishes->test_count && !contends && !loaded)
        tests[count++] = ping;
    for (uint32_t i = 0; i < wishes->test_count; i++)
        tests[count++] = wishes->tests[i];
    if (!wishes->test_count && !contends)
        tests[count++] = rb_kernel_find("write_lat");
    if (!wishes->test_count && !loaded)
        tests[count++] = rb_kernel_find("write_bw");
    return count;
}

static rb_step *add_step(rb_result *result, const rb_wishes *wishes, const rb_kernel *kernel,
                         uint64_t size)
{
    rb_step *step = RB_APPEND(result->steps, result->step_count);
    RB_SET(step->test, "%s", kernel->name);
    step->kind = kernel->kind;
    step->transport = kernel->kind == RB_CHECK ? RB_RC : (rb_transport)wishes->request.transport;
    step->size = size;
    step->bidirectional = kernel->kind == RB_BANDWIDTH &&
                          (wishes->request.bidirectional || wishes->pattern == RB_BISECTION);
    step->from_dst = kernel->op == RB_READ && kernel->kind != RB_CHECK;
    step->half_round_trip = kernel->kind == RB_LATENCY && kernel->follow;
    return step;
}

static bool fills(const rb_wishes *wishes)
{
    return !wishes->test_count && !wishes->sizes.count && !wishes->all_sizes;
}

static rb_sizes sizes_of(const rb_wishes *wishes, const rb_kernel *kernel, const rb_caps *caps)
{
    rb_transport transport =
        kernel->kind == RB_CHECK ? RB_RC : (rb_transport)wishes->request.transport;
    bool own_size =
        kernel->op == RB_ATOMIC || (kernel->kind == RB_CHECK && !is_named(wishes, kernel));
    if (wishes->sizes.count && !own_size)
        return wishes->sizes;
    if (!wishes->all_sizes || own_size)
        return (rb_sizes){{rb_default_size(kernel, transport, fills(wishes), caps)}, 1};
    rb_sizes sizes = {0};
    uint64_t largest = RB_MIN(transport == RB_UD ? caps->mtu : caps->max_message, LARGEST_OF_ALL);
    for (uint64_t size = 2; size <= largest; size *= 2)
        sizes.bytes[sizes.count++] = size;
    return sizes;
}

static void list_steps(const rb_wishes *wishes, const rb_caps *caps, rb_result *result)
{
    const rb_kernel *tests[RB_MAX_TESTS + 1];
    uint32_t count = rb_wished_tests(wishes, tests);
    bool loaded = wishes->pattern == RB_LOADED_LATENCY;
    for (uint32_t i = 0; i < count; i++) {
        rb_sizes sizes = sizes_of(wishes, tests[i], caps);
        for (uint32_t j = 0; j < sizes.count; j++) {
            add_step(result, wishes, tests[i], sizes.bytes[j]);
            if (loaded && tests[i]->kind == RB_LATENCY)
                add_step(result, wishes, tests[i], sizes.bytes[j])->role = RB_LOADED;
        }
    }
    if (!loaded)
        return;
    const rb_kernel *stream = rb_kernel_find("write_bw");
    rb_step *load = add_step(result, wishes, stream, rb_default_size(stream, RB_RC, true, caps));
    load->role = RB_LOAD;
    load->transport = RB_RC;
    load->bidirectional = true;
}

rb_resolution rb_team_resolve(const rb_team *team, const rb_result *result, rb_job job,
                              rb_pair_settings *work, rb_error *why)
{
    rb_caps caps =
        rb_caps_shared(&team->members[job.pair.src].caps, &team->members[job.pair.dst].caps);
    (void)result;
    rb_resolution resolution = rb_pair_resolve(
        &team->wishes->request, &team->steps[job.step].circumstances, &caps, work, why);
    rb_set_pair_deadlines(work, team->wishes->timeout_s, team->wishes->stall_s);
    return resolution;
}

/* docs/performance.md says where the costs of a round come from. */
static double estimate_batch_s(const rb_step *step, const rb_pair_settings *work,
                               const rb_endpoint *end, double pairs)
{
    const rb_port_info *port = &end->port;
    double rate = port->software ? 0.3 : rb_expected_gbit_s(port, &end->adapter, port->mtu, false);
    double message_s = (double)step->size * 8e-9 / (rate > 0 ? rate : 100);
    double round_trip_s = (port->software ? 4e-4 : 4e-6) + 2 * message_s;
    double each_s = step->kind == RB_BANDWIDTH ? fmax(message_s, port->software ? 1e-4 : 1e-7)
                                               : round_trip_s * (step->kind == RB_CHECK ? 3 : 1);
    double timed_s = work->iterations ? each_s * (double)work->iterations : work->duration_s;
    if (work->until_settled)
        timed_s = fmin(timed_s, 2000 * each_s);
    if (step->role == RB_LOADED)
        timed_s = work->load_s;
    double setup_s = port->software ? 0.04 : 0.002 + 0.003 * work->link.qps;
    return setup_s + 1.1 * timed_s + 15e-6 * pairs;
}

/* Returns how many ranks can run the step, or RB_NONE if an option must be refused. */
static uint32_t check_step(rb_team *team, const rb_result *result, uint32_t index, rb_error *error)
{
    const rb_step *step = &result->steps[index];
    rb_step_plan *plan = &team->steps[index];
    uint32_t able = 0;
    for (uint32_t rank = 0; rank < team->size; rank++) {
        const rb_endpoint *endpoint = &result->endpoints[rank];
        if (!endpoint->port.active)
            continue;
        rb_pair_settings work;
        rb_error why;
        rb_resolution resolution =
            rb_team_resolve(team, result, (rb_job){index, {rank, rank}}, &work, &why);
        if (resolution != RB_READY && (resolution == RB_REFUSED || !*plan->skipped.text))
            rb_fail(&plan->skipped, "%s at %s cannot run on %s: %s", step->test,
                    rb_size_text(step->size).text, rb_endpoint_label(endpoint).text, why.text);
        if (resolution == RB_REFUSED) {
            *error = plan->skipped;
            return RB_NONE;
        }
        if (resolution == RB_READY)
            rb_pair_need(&work, &team->need);
        if (resolution == RB_READY && !able++ && plan->workload.batches)
            plan->seconds =
                (double)plan->workload.batches *
                estimate_batch_s(step, &work, endpoint,
                                 (double)plan->workload.jobs / (double)plan->workload.batches);
    }
    return able;
}

static bool check_ports(const rb_team *team, const rb_result *result, rb_caps *caps,
                        rb_error *error)
{
    const rb_endpoint *ends = result->endpoints;
    uint32_t active = 0, ports = 0, of_fabric[RB_IWARP + 1] = {0}, most = 0;
    for (uint32_t rank = 0; rank < team->size; rank++) {
        of_fabric[ends[rank].port.fabric]++;
        most = RB_MAX(most, of_fabric[ends[rank].port.fabric]);
        ports += ends[rank].speaker == rank;
        if (ends[rank].port.active)
            *caps = active++ ? rb_caps_shared(caps, &team->members[rank].caps)
                             : team->members[rank].caps;
    }
    if (team->size < 2)
        return rb_fail(error,
                       "one rank has nobody to measure with. Start two or more, as in "
                       "'mpirun -np 2 rdmabench', with the mpirun of the MPI that it was "
                       "built with (%s)",
                       result->mpi_version);
    if (!active)
        return rb_fail(error,
                       "no port is active: %s is %s. Check the cables, and on InfiniBand "
                       "that a subnet manager runs",
                       rb_endpoint_label(ends).text, ends->port.state);
    if (most < 2)
        return rb_fail(error, "%s is %s and %s is %s, so they cannot be paired; choose with -d",
                       rb_endpoint_label(&ends[0]).text, rb_fabric_names[ends[0].port.fabric],
                       rb_endpoint_label(&ends[1]).text, rb_fabric_names[ends[1].port.fabric]);
    if (result->pattern == RB_LOADED_LATENCY && ports < 4)
        return rb_fail(error,
                       "loaded-latency needs 4 ports, two to measure and two to stream; "
                       "the ranks have %u",
                       ports);
    return team->wishes->plan.root < team->size ||
           rb_fail(error, "--root %u: the ranks are 0 to %u", team->wishes->plan.root,
                   team->size - 1);
}

bool rb_team_plan(rb_team *team, rb_result *result, const rb_plan *plan, rb_error *error)
{
    const rb_wishes *wishes = team->wishes;
    rb_caps caps = {0};
    result->pattern = (rb_pattern)wishes->pattern;
    result->acceptance = !wishes->test_count && result->pattern != RB_LISTED_PAIRS;
    if (!check_ports(team, result, &caps, error))
        return false;
    list_steps(wishes, &caps, result);
    team->steps = rb_alloc(result->step_count, sizeof *team->steps);
    uint64_t batches = 0;
    for (uint32_t i = 0; i < result->step_count; i++) {
        team->steps[i].workload = rb_campaign_workload(result, plan, i);
        batches += team->steps[i].workload.batches;
        team->cells += team->steps[i].workload.jobs << result->steps[i].bidirectional;
    }
    team->cells *= plan->soak_s > 0 ? PASSES_HELD : 1;
    if (team->cells > (uint64_t)RB_MOST_CELLS / 10 * 9) /* the rest is for retests */
        return rb_fail(error,
                       "the run would hold %" PRIu64
                       " measurements, and a result has room for %d with its retests; use fewer "
                       "sizes, or --pattern quick",
                       team->cells, RB_MOST_CELLS);
    bool anything = false;
    for (uint32_t i = 0; i < result->step_count; i++) {
        const rb_step *step = &result->steps[i];
        team->steps[i].circumstances =
            (rb_test){rb_kernel_find(step->test),
                      step->size,
                      step->transport,
                      step->role,
                      step->bidirectional,
                      .fill = fills(wishes) || step->role == RB_LOAD,
                      .added_check = !is_named(wishes, rb_kernel_find(step->test)),
                      .together = rb_step_runs_together(result, step),
                      .batches = batches};
        uint32_t able = check_step(team, result, i, error);
        if (able == RB_NONE)
            return false;
        anything |= able && step->role != RB_LOAD;
    }
    if (!anything)
        return rb_fail(error, "%s", team->steps[0].skipped.text);
    return batches ||
           rb_fail(error, "no two ranks can be paired; %s", rb_launch_advice(result).text);
}

void rb_team_print_plan(const rb_team *team, const rb_result *result, FILE *out)
{
    double total_s = 0;
    fprintf(out, "Plan: %s over %u ranks\n\n%-12s %-9s %10s %10s %8s %12s\n",
            rb_pattern_names[result->pattern], team->size, "test", "transport", "size", "pairs",
            "rounds", "time");
    for (uint32_t i = 0; i < result->step_count; i++) {
        const rb_step *step = &result->steps[i];
        const rb_step_plan *plan = &team->steps[i];
        if (step->role == RB_LOAD)
            continue;
        total_s += plan->seconds;
        fprintf(out, "%-12s %-9s %10s %10" PRIu64 " %8" PRIu64 " %12s%s\n", step->test,
                rb_transport_names[step->transport], rb_size_text(step->size).text,
                plan->workload.jobs, plan->workload.batches, rb_time_text(plan->seconds).text,
                step->role == RB_LOADED ? "  under load" : "");
        if (*plan->skipped.text)
            fprintf(out, "  skipped where it must be: %s\n", plan->skipped.text);
    }
    fprintf(out, "\nEach rank registers %" PRIu64 " KiB.\n",
            (team->need.strict + team->need.stream) >> 10);
    fprintf(out, "Estimated time: %s, on a healthy fabric and without retests. Nothing was sent.\n",
            rb_time_text(fmax(total_s, team->wishes->plan.soak_s)).text);
}
