/* The executor whose batches the workers run: for the probes, and for the measurements. */
#include "executor.h"

#include "rdmabench/judge.h"

static void take_trace(void *context, uint32_t worker, const rb_message *body)
{
    rb_running *run = context;
    memcpy(&run->traces[run->trace_of[worker]].answer, body->data, sizeof(rb_ttl_answer));
}

static bool trace(void *self, rb_trace *traces, uint32_t count)
{
    rb_running *run = self;
    run->traces = traces;
    RB_AUTO rb_trace_order *orders = rb_alloc(count, sizeof *orders);
    for (uint32_t i = 0; i < count; i++) {
        run->trace_of[traces[i].pair.src] = i;
        orders[i] = (rb_trace_order){run->coordinator->workers[traces[i].pair.src].address,
                                     traces[i].probe};
    }
    rb_send_orders(run->coordinator, RB_TRACE,
                   (rb_scatter){NULL, orders, 0, sizeof *orders, .count = count});
    return rb_gather(run->coordinator, take_trace, run);
}

static bool recorded(void *self, const rb_progress *progress)
{
    rb_running *run = self;
    rb_worker_heartbeat(&run->coordinator->worker);
    rb_progress_show(&run->line, progress);
    return rb_saver_update(run->saver, &run->coordinator->stop);
}

/* A date that cannot jump: setting the host's clock must not shorten a soak. */
static uint64_t now_ms(void *self)
{
    const rb_running *run = self;
    return run->date_at_zero_ms + rb_monotonic_ns() / 1000000;
}

static rb_running start_running(rb_coordinator *coordinator, const rb_steps *steps)
{
    coordinator->running = true;
    rb_running run = {coordinator, steps,
                      .trace_of = rb_alloc(coordinator->worker_count, sizeof(uint32_t)),
                      .date_at_zero_ms = rb_date_ms() - rb_monotonic_ns() / 1000000};
    rb_sort_workers(&run);
    return run;
}

rb_probed rb_probe_fabric(rb_coordinator *coordinator, const rb_steps *steps, const rb_plan *plan)
{
    rb_result *result = coordinator->result;
    if ((rb_patterns[result->pattern].listed && !plan->matched_count) || plan->must_meet ||
        !rb_needs_probes(coordinator->seen))
        return RB_AS_PLANNED;
    rb_running run = start_running(coordinator, steps);
    rb_reach reach;
    rb_probed probed = RB_AS_PLANNED;
    bool reached = rb_probe_reach(
        result, plan, &(rb_executor){&run, rb_run_batch, NULL, rb_count_errors, now_ms, NULL},
        &reach);
    if (reached && rb_patterns[result->pattern].own_host) {
        probed = rb_sort_own_ports(coordinator->seen, &result->cluster, &reach) ? RB_PLAN_AGAIN
                                                                                : RB_RENUMBERED;
    } else if (reached) {
        probed = rb_find_networks(result, plan, &reach) ? RB_RENUMBERED : probed;
        probed =
            rb_revise_ports(coordinator->seen, &result->cluster, &reach) ? RB_PLAN_AGAIN : probed;
    }
    rb_reach_free(&reach);
    free(run.trace_of);
    free(run.kind);
    return probed;
}

void rb_measure(rb_coordinator *coordinator, const rb_steps *steps, const rb_plan *plan,
                const rb_pass_options *options, rb_saver *saver)
{
    rb_result *result = coordinator->result;
    rb_running run = start_running(coordinator, steps);
    run.saver = saver;
    run.line = (rb_progress_line){result, steps->steps, .soak_s = options->soak_s};
    rb_executor executor = {&run, rb_run_batch, recorded, rb_count_errors, now_ms, trace};
    bool finished = !*coordinator->stop.text && rb_run_passes(result, plan, options, &executor);
    rb_progress_end(&run.line);
    rb_note_congestion(&run);
    result->sweep_cells_at_end = result->sweep_cells;
    result->ending = finished ? RB_FINISHED : RB_STOPPED;
    result->ended_ms = rb_date_ms();
    RB_SET(result->stop_reason, "%s", finished ? "" : coordinator->stop.text);
    free(run.trace_of);
    free(run.kind);
}
