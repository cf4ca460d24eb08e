/* Weighs the models of adapter against each other, to find those of the fabric under test. */
#include "choice.h"

static uint32_t count_candidates(const rb_seen *seen, const rb_seen_host *host, uint32_t model)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += port->model == model && rb_is_candidate(port) && !rb_is_unknown(seen, port);
    return count;
}

/* Its ports on adapters with no link at all. A second connector is often left without a cable. */
static uint32_t count_dead(const rb_seen_host *host, uint32_t model)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += port->model == model && port->chosen && !port->exclusion && !port->in_use &&
                 !rb_is_on_a_working_adapter(host, port);
    return count;
}

/* The commonest count above 0, and of two the larger. `hosts` goes by count. */
static uint32_t usual_of(const uint32_t *hosts)
{
    uint32_t usual = 1;
    for (uint32_t count = 2; count <= RB_MAX_PORTS; count++)
        usual = hosts[count] >= hosts[usual] && hosts[count] ? count : usual;
    return usual;
}

static void weigh(rb_choice *work, uint32_t model)
{
    const rb_seen *seen = work->seen;
    rb_weight *own = &work->models[model];
    double rate = rb_model_gbit_s(seen, model);
    uint32_t hosts[RB_MAX_PORTS + 1] = {0}, ports = 0;
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count) {
        uint32_t count = count_candidates(seen, host, model);
        ports += count;
        /* A rail that is down everywhere looks unused, unless the user expects it. */
        if (count && count + count_dead(host, model) == host->expected_ports)
            count = host->expected_ports;
        hosts[RB_MIN(count, RB_MAX_PORTS)]++;
    }
    own->users = seen->host_count - hosts[0];
    own->gbit_s = rate * ports;
    own->host_gbit_s = ports ? rate * usual_of(hosts) : 0;
}

static bool outranks(const rb_choice *work, uint32_t a, double own, uint32_t b, double other)
{
    const rb_model *models = work->seen->models;
    return own > other ||
           (own == other && models[a].example->info.fabric < models[b].example->info.fabric);
}

/* Models that most hosts have side by side are weighed by the host, whatever a few have lost. */
static uint32_t find_best_rival(rb_choice *work, uint32_t largest)
{
    const rb_seen *seen = work->seen;
    uint32_t best = largest;
    for (uint32_t i = 0; i < seen->model_count; i++) {
        rb_weight *own = &work->models[i];
        uint32_t both = 0;
        RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count)
            both += count_candidates(seen, host, i) && count_candidates(seen, host, largest);
        own->rival = 2 * both > work->models[largest].users;
        if (own->rival && outranks(work, i, own->host_gbit_s, best, work->models[best].host_gbit_s))
            best = i;
    }
    return best;
}

/* Of equals, InfiniBand goes first. Equals of one kind cannot be told apart, so all are tested. */
static void find_main_models(rb_choice *work)
{
    rb_seen *seen = work->seen;
    uint32_t largest = 0;
    for (uint32_t i = 0; i < seen->model_count; i++) {
        weigh(work, i);
        if (outranks(work, i, work->models[i].gbit_s, largest, work->models[largest].gbit_s))
            largest = i;
    }
    uint32_t best = find_best_rival(work, largest);
    const rb_weight *lead = &work->models[best];
    seen->fabric = lead->users ? seen->models[best].example->info.fabric : RB_INFINIBAND;
    for (uint32_t i = 0; i < seen->model_count; i++) {
        rb_weight *model = &work->models[i];
        bool equal =
            model->rival ? model->host_gbit_s == lead->host_gbit_s : model->gbit_s == lead->gbit_s;
        model->main = seen->models[i].example->info.fabric == seen->fabric && model->users &&
                      (equal || seen->request.every_model);
        work->gbit_s = fmax(work->gbit_s, model->main ? seen->models[i].full_gbit_s : 0);
        model->build = equal && model->rival && model->main ? best : i;
    }
}

uint32_t rb_count_main(const rb_choice *work, const rb_seen_host *host)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += rb_is_candidate(port) && work->models[port->model].main;
    return count;
}

static void find_other_models(rb_choice *work)
{
    uint32_t hosts[RB_MAX_PORTS + 1] = {0};
    RB_EACH (const rb_seen_host, host, work->seen->hosts, work->seen->host_count)
        hosts[RB_MIN(rb_count_main(work, host), RB_MAX_PORTS)]++;
    work->usual_count = usual_of(hosts);
    RB_EACH (const rb_seen_host, host, work->seen->hosts, work->seen->host_count) {
        uint32_t count = rb_count_main(work, host);
        work->full = !work->full && count == work->usual_count ? host : work->full;
        RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
            rb_weight *model = &work->models[port->model];
            const rb_seen_port *first = host->ports;
            while (first->model != port->model)
                first++;
            model->hosts += first == port;
            model->beside |= !model->main && count;
            model->extra |= !model->main && count >= work->usual_count;
        }
    }
}

rb_choice rb_weigh_models(rb_seen *seen)
{
    rb_choice work = {seen, .models = rb_alloc(seen->model_count, sizeof *work.models)};
    find_main_models(&work);
    find_other_models(&work);
    return work;
}
