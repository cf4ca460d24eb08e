/* GPUs that are broken or out of place, and trouble that shows only on GPU memory. */
#include "../check.h"

static bool has_error(const rb_port *port)
{
    return *port->info.gpu.error;
}

static bool all_have_error(const rb_cluster *cluster, uint32_t host)
{
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        if ((host == RB_NONE || port->host == host) && port->info.active && !has_error(port))
            return false;
    return true;
}

static void find_broken(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO bool *told = rb_alloc(cluster->host_count, sizeof *told);
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_port *port = &cluster->ports[i];
        if (!has_error(port) || told[port->host])
            continue;
        rb_label gpu = rb_gpu_label(&port->info.gpu);
        rb_evidence evidence = rb_evidence_of(check);
        evidence.usual = gpu.text;
        evidence.found = port->info.gpu.error;
        if (cluster->host_count > 1 && all_have_error(cluster, RB_NONE)) {
            rb_add_finding(work, (rb_suspect){.place = RB_AT_FABRIC}, true, evidence);
            return;
        }
        told[port->host] = !*port->info.gpu.pci; /* its driver does not start */
        rb_add_finding(work,
                       told[port->host] ? (rb_suspect){RB_AT_HARDWARE, .a = port->host}
                                        : (rb_suspect){RB_AT_PORT, .a = i},
                       true, evidence);
    }
}

/* Whether the port did plainly better in the same test on host memory, both ways. */
static bool is_sound_on_host(const rb_result *result, const rb_evidence *seen, uint32_t port)
{
    rb_step like = result->steps[seen->step];
    like.gpu = false;
    uint32_t index = rb_find_step(result, &like);
    if (index == RB_NONE)
        return false;
    const rb_step *step = &result->steps[index];
    double least = seen->measured + (fmax(seen->expected, seen->limit) - seen->measured) / 2;
    bool rate = seen->check->quantity == RB_OF_RATE, sends = false, receives = false;
    RB_EACH_CELL (cell, step, RB_MEMBER(gbit_s)) {
        bool good = cell->status == RB_OK && (!rate || cell->gbit_s > least);
        sends |= good && result->cluster.workers[cell->src].port == port;
        receives |= good && result->cluster.workers[cell->dst].port == port;
    }
    return rate ? sends && receives : sends || receives;
}

/* An option or a variable kept the job from the GPUs that its ports are built to use. */
static bool is_kept_afar(const rb_cluster *cluster, const rb_finding *finding)
{
    for (uint32_t i = 0; i < (finding->port_count ? finding->port_count : cluster->driven_count);
         i++) {
        const rb_gpu_info *gpu =
            &cluster->ports[finding->port_count ? finding->ports[i] : i].info.gpu;
        if (!*gpu->nearer || !gpu->restricted)
            return false;
    }
    return finding->evidence->check->quantity == RB_OF_RATE;
}

static void explain(const rb_judging *work, const rb_check *check, rb_finding *finding)
{
    const rb_result *result = work->context->result;
    const rb_evidence *seen = finding->evidence;
    uint32_t first = finding->port_count ? *finding->ports : result->cluster.workers[0].port;
    bool only_gpu = is_sound_on_host(result, seen, first);
    RB_AUTO rb_text path = {0};
    rb_text_add(&path, "%s",
                only_gpu ? "host memory is sound, so the cause is the path"
                         : "the cause may be the port, or the path");
    bool pair = finding->scope == RB_SCOPE_PAIR;
    for (uint32_t end = 0; end <= pair; end++) {
        uint32_t port = end ? finding->ports[end] : first;
        if (finding->port_count != 1)
            rb_text_add(&path, "%s from %s",
                        end    ? "; or that"
                        : pair ? ""
                               : ", such as",
                        rb_port_label(&result->cluster, port).text);
        rb_text_add(&path, " to ");
        rb_add_gpu_path(&path, &result->cluster.ports[port].info.gpu);
    }
    rb_limit_set limits = rb_limits_of_step(&work->context->limits, &result->steps[seen->step]);
    if (only_gpu && is_kept_afar(&result->cluster, finding) && !rb_has_min_bw(&limits))
        finding->fails = false;
    if (only_gpu && seen->check->quantity != RB_OF_DATA)
        finding->check = check;
    if (only_gpu &&
        finding->at.place == RB_AT_SWITCH) { /* what its hosts share, and not the switch */
        finding->at = (rb_suspect){.place = RB_AT_PORTS};
        finding->scope = RB_SCOPE_FABRIC;
        rb_strings_free(&(rb_strings){finding->switches, finding->switch_count});
        finding->switches = NULL;
        finding->switch_count = 0;
    }
    rb_evidence evidence = rb_evidence_of(check);
    evidence.found = path.data;
    rb_add_evidence(finding, evidence);
}

static void find_paths(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    const char *joins[RB_CHECKS] = {0}; /* their kinds */
    joins[check->id] = check->kind;
    RB_EACH (rb_finding, finding, work->judgement->findings, work->judgement->finding_count) {
        uint32_t step = finding->evidence->step;
        if (step == RB_NONE || !result->steps[step].gpu || finding->scope == RB_SCOPE_LINK)
            continue;
        explain(work, check, finding);
        if (is_kept_afar(&result->cluster, finding))
            joins[finding->check->id] = finding->check->kind;
    }
    for (rb_check_id id = 0; id < RB_CHECKS; id++)
        if (joins[id])
            rb_join_rails(work, joins[id]);
}

/* A GPU that has left the bus, or its driver, leaves its port with a farther one. */
static void find_misplaced(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    uint32_t near[RB_MOST_RAILS] = {0}, all[RB_MOST_RAILS] = {0};
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count) {
        near[port->rail] += port->info.gpu.way == RB_VIA_SWITCH;
        all[port->rail] += port->info.gpu.way != RB_WAY_UNKNOWN;
    }
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_port *port = &cluster->ports[i];
        const rb_gpu_info *gpu = &port->info.gpu;
        bool unlike = gpu->way > RB_VIA_SWITCH && 2 * near[port->rail] >= all[port->rail];
        if (gpu->restricted || !(unlike || *gpu->nearer) || rb_failure_of(work->judgement, i))
            continue;
        rb_label found =
            rb_label_of("%s is %s", rb_gpu_label(gpu).text, rb_gpu_way_words(gpu).text);
        rb_evidence evidence = rb_evidence_of(check);
        evidence.found = found.text;
        evidence.usual = *gpu->nearer ? gpu->nearer : NULL;
        rb_add_finding(work, (rb_suspect){RB_AT_PORT, .a = i}, false, evidence);
    }
}

const rb_check_code rb_gpu_broken_check = {.find = find_broken};
const rb_check_code rb_gpu_path_check = {.find = find_paths};
const rb_check_code rb_gpu_place_check = {.find = find_misplaced};
