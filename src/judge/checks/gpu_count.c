/* Hosts that lack a GPU, and GPUs that no port has tested. */
#include "../check.h"

enum {
    MOST_GPUS = 64
};

typedef struct {
    uint32_t on_bus, usable; /* the second leaves out those that the driver has lost */
    bool named;              /* for one of its GPUs already */
} host_gpus;

static host_gpus *count_gpus(const rb_judging *work)
{
    const rb_cluster *cluster = work->context->cluster;
    host_gpus *hosts = rb_alloc(cluster->host_count, sizeof *hosts);
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count) {
        const rb_gpu_info *gpu = &port->info.gpu;
        host_gpus *host = &hosts[port->host];
        host->on_bus = port->info.host_gpus;
        if (gpu->listed && !gpu->restricted)
            host->usable = RB_MAX(host->usable, RB_MIN(gpu->listed, host->on_bus));
    }
    RB_EACH (host_gpus, host, hosts, cluster->host_count)
        host->usable = host->usable ? host->usable : host->on_bus;
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        if (finding->port_count &&
            (finding->check->id == RB_CHECK_GPU_PLACE || finding->check->id == RB_CHECK_GPU_BROKEN))
            hosts[cluster->ports[*finding->ports].host].named = true;
    return hosts;
}

/* Hosts with none, and several with half as many or fewer, are taken to be of another build. */
static void compare_counts(rb_judging *work, const rb_check *check)
{
    uint32_t count = work->context->cluster->host_count, having[MOST_GPUS + 1] = {0}, usual = 1;
    RB_AUTO host_gpus *hosts = count_gpus(work);
    RB_EACH (const host_gpus, host, hosts, count)
        having[RB_MIN(host->usable, MOST_GPUS)]++;
    for (uint32_t gpus = 1; gpus <= MOST_GPUS; gpus++)
        usual = having[gpus] >= having[usual] ? gpus : usual;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.expected = usual;
    evidence.count = having[usual];
    evidence.total = count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t own = hosts[i].usable;
        if (!own || own >= usual || hosts[i].named || (2 * own <= usual && having[own] > 1))
            continue;
        evidence.measured = own;
        evidence.found = own < hosts[i].on_bus ? "that its driver lists" : "on its PCI bus";
        rb_add_finding(work, (rb_suspect){RB_AT_HARDWARE, .a = i}, false, evidence);
    }
}

static void report_spare_gpus(const rb_judging *work)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO host_gpus *hosts = count_gpus(work);
    rb_lookup tested = {0};
    uint32_t all = 0, count = 0;
    RB_EACH (const host_gpus, host, hosts, cluster->host_count)
        all += host->usable;
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count) {
        uint32_t *seen = rb_lookup_slot(&tested, "%u %s", port->host, port->info.gpu.pci);
        count += *port->info.gpu.pci && *seen == RB_NONE;
        *seen = 0;
    }
    rb_lookup_free(&tested);
    if (count < all)
        rb_add_sentence(&work->judgement->remarks,
                        "Each port uses one GPU, so %u of %u GPUs were not tested: run again with "
                        "only those in CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES.",
                        all - count, all);
}

void rb_report_untested_gpus(const rb_judging *work)
{
    const rb_result *result = work->context->result;
    const rb_cluster *cluster = &result->cluster;
    bool asked = false, any = false;
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        asked |= step->gpu;
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count)
        any |= port->info.host_gpus > 0;
    if (!result->acceptance || !result->step_count)
        return;
    rb_limit_set set = rb_limits_for(&work->context->limits, "write_bw", 0);
    if (asked)
        report_spare_gpus(work);
    else if (set.min_gpu_bw_gbit_s > 0 || set.min_gpu_bw_pct > 0)
        rb_add_sentence(work->context->pattern->own_host ? &work->judgement->remarks
                                                         : &work->judgement->gaps,
                        "The limits have min_gpu_bw, and GPU memory was not tested: add --use_cuda "
                        "or --use_rocm.");
    else if (any)
        rb_add_sentence(
            &work->judgement->remarks,
            "There are GPUs, and their memory was not tested: add --use_cuda or --use_rocm.");
}

const rb_check_code rb_gpu_count_check = {.find = compare_counts};
