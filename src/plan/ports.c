/* Decides which ports make up the fabric under test. */
#include "hosts.h"

/* What the choice rests on, by model. */
typedef struct {
    double
        gbit_s;  /* of all its candidates, each at the model's best, so that faults do not count */
    bool main;   /* it has the most */
    bool beside; /* it is not, and some host has it as well as a main one */
    bool extra;  /* the same, of a host that has the usual number of main ports */
    uint32_t hosts; /* that have it */
} standing;

typedef struct {
    rb_seen *seen;
    standing *models;
    uint32_t usual_count; /* of main ports on a host */
    double gbit_s;        /* of one */
} choice;

static double rate_of(const rb_seen *seen, const rb_seen_port *port)
{
    return fmax(seen->models[port->model].gbit_s, 1);
}

/* Nothing is known of it, so it cannot be told from the fabric. */
static bool is_unknown(const rb_seen *seen, const rb_seen_port *port)
{
    return *seen->models[port->model].example->info.open_error;
}

/* Of equals, InfiniBand goes first. Equals of one kind cannot be told apart, so all are tested. */
static void find_main_models(choice *work)
{
    rb_seen *seen = work->seen;
    RB_EACH_SEEN (seen, host, port)
        if (rb_is_candidate(port) && !is_unknown(seen, port))
            work->models[port->model].gbit_s += rate_of(seen, port);
    double most = 0;
    seen->fabric = RB_INFINIBAND;
    for (uint32_t i = 0; i < seen->model_count; i++) {
        rb_fabric fabric = seen->models[i].example->info.fabric;
        double own = work->models[i].gbit_s;
        if (own > most || (own == most && fabric < seen->fabric))
            seen->fabric = fabric;
        most = fmax(most, own);
    }
    for (uint32_t i = 0; i < seen->model_count; i++) {
        standing *model = &work->models[i];
        model->main = seen->models[i].example->info.fabric == seen->fabric && model->gbit_s > 0 &&
                      (model->gbit_s == most || seen->request.every_model);
        work->gbit_s = fmax(work->gbit_s, model->main ? seen->models[i].gbit_s : 0);
    }
}

static uint32_t count_main(const choice *work, const rb_seen_host *host)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += rb_is_candidate(port) && work->models[port->model].main;
    return count;
}

static void find_other_models(choice *work)
{
    uint32_t hosts[RB_MAX_PORTS + 1] = {0};
    RB_EACH (const rb_seen_host, host, work->seen->hosts, work->seen->host_count)
        hosts[RB_MIN(count_main(work, host), RB_MAX_PORTS)]++;
    work->usual_count = 1;
    for (uint32_t count = 2; count <= RB_MAX_PORTS; count++)
        work->usual_count = hosts[count] >= hosts[work->usual_count] ? count : work->usual_count;
    RB_EACH (const rb_seen_host, host, work->seen->hosts, work->seen->host_count) {
        uint32_t count = count_main(work, host);
        RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
            standing *model = &work->models[port->model];
            const rb_seen_port *first = host->ports;
            while (first->model != port->model)
                first++;
            model->hosts += first == port;
            model->beside |= !model->main && count;
            model->extra |= !model->main && count >= work->usual_count;
        }
    }
}

/* Higher is better: how fit a port's model is to stand for its host. */
static double fitness(const choice *work, const rb_seen_host *host, const rb_seen_port *own)
{
    const standing *model = &work->models[own->model];
    double gbit_s = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->model == own->model && rb_is_candidate(port))
            gbit_s += rate_of(work->seen, port);
    const bool merits[] = {own->named,
                           !own->exclusion,
                           model->main,
                           own->in_use,
                           own->info.fabric == work->seen->fabric,
                           !is_unknown(work->seen, own),
                           !model->beside};
    double score = 0;
    for (size_t i = 0; i < RB_COUNT(merits); i++)
        score = 2 * score + merits[i];
    return score + gbit_s / (gbit_s + 1);
}

/* An adapter that took another's place may be of another model, but is no slower. */
static void add_replacements(const choice *work, rb_seen_host *host)
{
    uint32_t count = count_main(work, host);
    RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
        if (!count || count >= work->usual_count || port->built_in || !rb_is_candidate(port) ||
            port->info.fabric != work->seen->fabric || work->models[port->model].extra ||
            work->seen->models[port->model].gbit_s < work->gbit_s)
            continue;
        port->built_in = true;
        count++;
    }
}

/* One that will not open may be the fabric's, unless few hosts have its model, and besides that. */
static bool may_be_main(const choice *work, const rb_seen_host *host, const rb_seen_port *port)
{
    return is_unknown(work->seen, port) &&
           (count_main(work, host) < work->usual_count ||
            2 * work->models[port->model].hosts >= work->seen->host_count);
}

static bool has_named(const rb_seen_host *host, uint32_t model)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->named && port->model == model)
            return true;
    return false;
}

static void choose_on(const choice *work, rb_seen_host *host)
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
    host->model = best->model;
    const standing *own = &work->models[best->model];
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
    RB_AUTO standing *models = rb_alloc(seen->model_count, sizeof *models);
    choice work = {seen, .models = models};
    find_main_models(&work);
    find_other_models(&work);
    RB_EACH (rb_seen_host, host, seen->hosts, seen->host_count)
        choose_on(&work, host);
}
