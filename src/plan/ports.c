/* Decides which ports make up the fabric under test. */
#include "hosts.h"

/* What the choice rests on, by model. */
typedef struct {
    /* With each candidate at the model's best, so that faults do not count: */
    double gbit_s;      /* of all */
    double host_gbit_s; /* of as many as a host usually has */
    uint32_t users;     /* hosts that have a candidate */
    bool rival;         /* it is the largest, or most of that one's hosts have it too */
    bool main;          /* it is under test */
    uint32_t build;     /* the model that its hosts are compared under */
    bool beside;        /* it is not, and some host has it as well as a main one */
    bool extra;         /* the same, of a host that has the usual number of main ports */
    uint32_t hosts;     /* that have it */
} standing;

typedef struct {
    rb_seen *seen;
    standing *models;
    uint32_t usual_count;     /* of main ports on a host */
    const rb_seen_host *full; /* has so many; or NULL */
    double gbit_s;            /* of one */
} choice;

static double rate_of(const rb_seen *seen, uint32_t model)
{
    return fmax(seen->models[model].full_gbit_s, 1);
}

/* Nothing is known of it, so it cannot be told from the fabric. */
static bool is_unknown(const rb_seen *seen, const rb_seen_port *port)
{
    return *seen->models[port->model].example->info.open_error;
}

static uint32_t count_candidates(const rb_seen *seen, const rb_seen_host *host, uint32_t model)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += port->model == model && rb_is_candidate(port) && !is_unknown(seen, port);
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

static void weigh(choice *work, uint32_t model)
{
    const rb_seen *seen = work->seen;
    standing *own = &work->models[model];
    double rate = rate_of(seen, model);
    uint32_t hosts[RB_MAX_PORTS + 1] = {0}, ports = 0;
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count) {
        uint32_t count = count_candidates(seen, host, model);
        ports += count;
        /* A rail that is down everywhere looks unused, unless the user expects it. */
        if (count && count + count_dead(host, model) == seen->request.expected_ports)
            count = (uint32_t)seen->request.expected_ports;
        hosts[RB_MIN(count, RB_MAX_PORTS)]++;
    }
    own->users = seen->host_count - hosts[0];
    own->gbit_s = rate * ports;
    own->host_gbit_s = ports ? rate * usual_of(hosts) : 0;
}

static bool outranks(const choice *work, uint32_t a, double own, uint32_t b, double other)
{
    const rb_model *models = work->seen->models;
    return own > other ||
           (own == other && models[a].example->info.fabric < models[b].example->info.fabric);
}

/* Models that most hosts have side by side are weighed by the host, whatever a few have lost. */
static uint32_t find_best_rival(choice *work, uint32_t largest)
{
    const rb_seen *seen = work->seen;
    uint32_t best = largest;
    for (uint32_t i = 0; i < seen->model_count; i++) {
        standing *own = &work->models[i];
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
static void find_main_models(choice *work)
{
    rb_seen *seen = work->seen;
    uint32_t largest = 0;
    for (uint32_t i = 0; i < seen->model_count; i++) {
        weigh(work, i);
        if (outranks(work, i, work->models[i].gbit_s, largest, work->models[largest].gbit_s))
            largest = i;
    }
    uint32_t best = find_best_rival(work, largest);
    const standing *lead = &work->models[best];
    seen->fabric = lead->users ? seen->models[best].example->info.fabric : RB_INFINIBAND;
    for (uint32_t i = 0; i < seen->model_count; i++) {
        standing *model = &work->models[i];
        bool equal =
            model->rival ? model->host_gbit_s == lead->host_gbit_s : model->gbit_s == lead->gbit_s;
        model->main = seen->models[i].example->info.fabric == seen->fabric && model->users &&
                      (equal || seen->request.every_model);
        work->gbit_s = fmax(work->gbit_s, model->main ? seen->models[i].full_gbit_s : 0);
        model->build = equal && model->rival && model->main ? best : i;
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
    work->usual_count = usual_of(hosts);
    RB_EACH (const rb_seen_host, host, work->seen->hosts, work->seen->host_count) {
        uint32_t count = count_main(work, host);
        work->full = !work->full && count == work->usual_count ? host : work->full;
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
            gbit_s += rate_of(work->seen, port->model);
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

/* On a host with fewer ports in all, a like address means nothing. */
static bool is_in_a_main_place(const choice *work, const rb_seen_host *host,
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
static bool is_a_replacement(const choice *work, const rb_seen_host *host, const rb_seen_port *port)
{
    const standing *model = &work->models[port->model];
    if (model->main || !port->chosen || port->exclusion || port->info.fabric != work->seen->fabric)
        return false;
    if (port->in_use && !model->extra &&
        work->seen->models[port->model].full_gbit_s >= work->gbit_s)
        return true;
    /* A model that others have besides may only have moved up, where an adapter has gone. */
    return is_in_a_main_place(work, host, port) &&
           (!model->extra || host->port_count >= work->full->port_count);
}

static void add_replacements(const choice *work, rb_seen_host *host)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += port->built_in && rb_is_candidate(port) && !is_unknown(work->seen, port);
    for (int down = 0; down < 2; down++) {
        RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
            if (!count || count >= work->usual_count || port->in_use == down ||
                (port->built_in && !down) || !is_a_replacement(work, host, port))
                continue;
            port->built_in = port->in_use = true;
            count++;
        }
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
    host->model = work->models[best->model].build;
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
