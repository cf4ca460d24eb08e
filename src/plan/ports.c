/* Decides which of each host's ports are in the fabric under test. */
#include "choice.h"

/* Higher is better: how fit a port's model is to stand for its host. */
static double fitness(const rb_choice *work, const rb_seen_host *host, const rb_seen_port *own)
{
    const rb_weight *model = &work->models[own->model];
    double gbit_s = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->model == own->model && rb_is_candidate(port))
            gbit_s += rb_model_gbit_s(work->seen, port->model);
    const bool merits[] = {own->named,
                           !own->exclusion,
                           model->main,
                           own->in_use,
                           own->info.fabric == work->seen->fabric,
                           !rb_is_unknown(work->seen, own),
                           !model->beside};
    double score = 0;
    for (size_t i = 0; i < RB_COUNT(merits); i++)
        score = 2 * score + merits[i];
    return score + gbit_s / (gbit_s + 1);
}

/* On a host with fewer ports in all, a like address means nothing. */
static bool is_in_a_main_place(const rb_choice *work, const rb_seen_host *host,
                               const rb_seen_port *own)
{
    if (!work->full || host->port_count < work->usual_count)
        return false;
    RB_EACH (const rb_seen_port, port, work->full->ports, work->full->port_count)
        if (rb_is_candidate(port) && work->models[port->model].main &&
            rb_same_place(&port->info, &own->info))
            return true;
    return false;
}

/* An adapter of another model stands in if it is no slower, or has the usual one's slot. */
static bool is_a_replacement(const rb_choice *work, const rb_seen_host *host,
                             const rb_seen_port *port)
{
    const rb_weight *model = &work->models[port->model];
    if (model->main || !port->chosen || port->exclusion || port->info.fabric != work->seen->fabric)
        return false;
    if (port->in_use && !model->extra &&
        work->seen->models[port->model].full_gbit_s >= work->gbit_s)
        return true;
    /* A model that others have besides may only have moved up, where an adapter has gone. */
    return is_in_a_main_place(work, host, port) &&
           (!model->extra || host->port_count >= work->full->port_count);
}

static void add_replacements(const rb_choice *work, rb_seen_host *host)
{
    uint32_t count = 0, due = work->usual_count;
    /* A contract may give a host fewer ports than the others. */
    if (host->expected_ports && work->full && host->expected_ports != work->full->expected_ports)
        due = RB_MIN(due, host->expected_ports);
    RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
        count += port->built_in && rb_is_candidate(port) && !rb_is_unknown(work->seen, port);
        port->stands_in = false;
    }
    for (int down = 0; down < 2; down++) {
        RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
            if (!count || count >= due || port->in_use == down || (port->built_in && !down) ||
                !is_a_replacement(work, host, port))
                continue;
            port->built_in = port->in_use = port->stands_in = true;
            count++;
        }
    }
}

/* One that will not open may be the fabric's, unless few hosts have its model, and besides that. */
static bool may_be_main(const rb_choice *work, const rb_seen_host *host, const rb_seen_port *port)
{
    return rb_is_unknown(work->seen, port) &&
           (rb_count_main(work, host) < work->usual_count ||
            2 * work->models[port->model].hosts >= work->seen->host_count);
}

static bool has_named(const rb_seen_host *host, uint32_t model)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->named && port->model == model)
            return true;
    return false;
}

static void choose_on(const rb_choice *work, rb_seen_host *host)
{
    rb_seen_port *best = NULL;
    double most = -1;
    RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
        double score = port->chosen ? fitness(work, host, port) : -1;
        best = score > most ? port : best;
        most = fmax(most, score);
    }
    if (!best)
        abort(); /* a rank that has chosen no port has ended the job */
    host->model = work->models[best->model].build;
    const rb_weight *own = &work->models[best->model];
    host->outsider = (own->beside || (own->main && best->exclusion == RB_MANAGES)) &&
                     !best->named && best->info.fabric == work->seen->fabric;
    RB_EACH (rb_seen_port, port, host->ports, host->port_count)
        port->built_in = has_named(host, port->model) ||
                         (port->exclusion == best->exclusion &&
                          (port->model == best->model || work->models[port->model].main ||
                           may_be_main(work, host, port) || host->resumed));
    add_replacements(work, host);
    bool any = false;
    host->built_in = 0;
    RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
        port->wanted = port->built_in && port->chosen && port->in_use &&
                       (port->named || port->exclusion == best->exclusion);
        host->built_in += port->built_in;
        any |= port->wanted;
    }
    best->wanted |= !any; /* its ranks must have some port, and the host has failed */
}

void rb_choose_ports(rb_seen *seen)
{
    rb_choice work = rb_weigh_models(seen);
    RB_EACH (rb_seen_host, host, seen->hosts, seen->host_count)
        choose_on(&work, host);
    free(work.models);
}
