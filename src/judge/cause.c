/* Keeps the list of causes, and reduces it to the fewest. */
#include "cause.h"

#include "paths.h"

static bool goes(rb_direction way, bool leaves, bool enters)
{
    return (leaves && way != RB_INBOUND) || (enters && way != RB_OUTBOUND);
}

/* With no direction, the way that the answers take counts too. */
static bool crosses_link(const rb_context *context, const rb_edge *edge, const rb_suspect *at,
                         rb_direction way)
{
    rb_path path;
    if (!context->ends)
        return false;
    bool known =
        rb_find_path(context, (rb_pair){edge->from, edge->to}, way == RB_NO_DIRECTION, &path);
    RB_EACH (const uint32_t, leg, path.legs, path.count) {
        const rb_switch_link *link =
            rb_is_link(context, *leg) ? &context->topology.links[*leg / 2] : NULL;
        if (link &&
            (at->place == RB_AT_CABLES ? link->a == at->a || link->b == at->a
                                       : *leg / 2 == at->a && goes(way, !(*leg % 2), *leg % 2)))
            return true;
    }
    /* Where the tables have a gap, any shortest way may be the one. */
    return !known && at->place == RB_AT_CABLE &&
           rb_link_is_between(context, &context->topology.links[at->a],
                              rb_group_of(context, edge->from), rb_group_of(context, edge->to));
}

bool rb_passes(const rb_context *context, const rb_edge *edge, const rb_suspect *at,
               rb_direction way)
{
    const rb_worker *from = &context->cluster->workers[edge->from];
    const rb_worker *to = &context->cluster->workers[edge->to];
    uint32_t a = from->port, b = to->port, g = context->group[a], h = context->group[b];
    switch (at->place) {
    case RB_AT_PAIR:
        return goes(way, a == at->a && b == at->b, a == at->b && b == at->a);
    case RB_AT_PORT:
        return goes(way, a == at->a, b == at->a);
    case RB_AT_HOST:
        return goes(way, from->host == at->a, to->host == at->a);
    case RB_AT_CABLE:
    case RB_AT_CABLES:
        return crosses_link(context, edge, at, way);
    case RB_AT_BLOCK:
        return goes(way, g == at->a && h == at->b, g == at->b && h == at->a);
    case RB_AT_CUT: {
        const bool *inside = context->cuts[at->a].inside;
        bool starts = g < context->group_count && inside[g],
             ends_in = h < context->group_count && inside[h];
        return goes(way, starts && !ends_in, ends_in && !starts);
    }
    case RB_AT_SWITCH:
        return goes(way, g == at->a, h == at->a);
    case RB_AT_CORE:
        return g != h;
    default:
        return true;
    }
}

static void add_symptom(rb_cause *cause, rb_symptom symptom)
{
    rb_symptom *own = &cause->symptoms[symptom.check->id];
    if (!own->check || (symptom.fails && !own->fails && own->step != symptom.step)) {
        *own = symptom;
    } else if (own->step == symptom.step && own->direction != symptom.direction) {
        own->bad += symptom.bad;
        own->total += symptom.total;
        own->repeated += symptom.repeated;
    }

    own->fails |= symptom.fails;
    own->direction |= symptom.direction;
}

rb_cause *rb_cause_at(const rb_causes *causes, const rb_suspect *at)
{
    RB_EACH (rb_cause, cause, causes->items, causes->count)
        if (cause->at.place == at->place && cause->at.a == at->a && cause->at.b == at->b)
            return cause;
    return NULL;
}

rb_cause *rb_causes_add(rb_causes *causes, rb_suspect at, const rb_check *check, rb_symptom symptom,
                        bool fails)
{
    static const rb_direction reversed[] = {RB_NO_DIRECTION, RB_OUTBOUND, RB_INBOUND, RB_BOTH_WAYS};
    if ((at.place == RB_AT_PAIR || at.place == RB_AT_BLOCK) && at.a > at.b)
        at = (rb_suspect){at.place, at.b, at.a, reversed[at.direction]};
    rb_cause *cause = rb_cause_at(causes, &at);
    if (!cause) {
        cause = RB_APPEND(causes->items, causes->count);
        cause->at = at;
    }
    symptom.direction = at.direction;
    symptom.fails = fails;
    symptom.check = check;
    add_symptom(cause, symptom);
    cause->at.direction |= at.direction;
    cause->fails |= fails;
    return cause;
}

const rb_symptom *rb_main_symptom(const rb_cause *cause)
{
    const rb_symptom *main = NULL;
    RB_EACH (const rb_symptom, symptom, cause->symptoms, RB_CHECKS)
        if (symptom->check && symptom->fails == cause->fails &&
            (!main || symptom->check->priority < main->check->priority))
            main = symptom;
    return main;
}

bool rb_cause_concerns(const rb_cause *cause, const rb_check *check)
{
    RB_EACH (const rb_symptom, symptom, cause->symptoms, RB_CHECKS)
        if (symptom->check && symptom->check->quantity == check->quantity)
            return true;
    return false;
}

static bool is_candidate(const rb_cause *cause, uint32_t link)
{
    RB_EACH (const uint32_t, own, cause->candidates.links, cause->candidates.count)
        if (*own == link)
            return true;
    return false;
}

/* Without routes: it may lie on the way, and the capture has it at the rate that was read. */
static bool sets_the_pace(const rb_context *context, const rb_cause *cable, const rb_symptom *seen)
{
    const rb_symptom *capture = &cable->symptoms[RB_CHECK_SLOW_CABLE];
    return !context->ends && capture->check && seen->check->needs == RB_BANDWIDTH_TEST &&
           seen->example.value <= capture->example.value &&
           seen->example.value >= capture->example.value * (1 - RB_EVEN_SPLIT) &&
           rb_link_is_between(context, &context->topology.links[cable->at.a],
                              rb_group_of(context, seen->example.from),
                              rb_group_of(context, seen->example.to));
}

/* One test may have pinned on a cable what another could only place among several. */
static bool pins_down(const rb_context *context, const rb_cause *cable, const rb_cause *vague)
{
    const rb_symptom *main = rb_main_symptom(vague);
    if (cable->at.place != RB_AT_CABLE || cable == vague || cable->dropped ||
        (vague->fails && !cable->fails))
        return false;
    if (vague->at.place == RB_AT_CABLE)
        return is_candidate(vague, cable->at.a) &&
               cable->candidates.count <= vague->candidates.count;
    bool of_links = vague->at.place >= RB_AT_BLOCK && vague->at.place <= RB_AT_CORE &&
                    vague->at.place != RB_AT_SWITCH;
    if ((of_links || vague->at.place == RB_AT_PAIR) && sets_the_pace(context, cable, main))
        return true;
    return of_links && main->bad < main->total &&
           rb_passes(context, &main->example, &cable->at, RB_NO_DIRECTION);
}

static bool explains(const rb_context *context, const rb_cause *wide, const rb_cause *narrow)
{
    if (pins_down(context, wide, narrow))
        return true;
    if (wide->at.place <= narrow->at.place || (narrow->fails && !wide->fails))
        return false;
    const rb_symptom *main = rb_main_symptom(narrow);
    const rb_check *check = main->check;
    /*
     * What stands out on a fabric that is bad throughout has a cause of its own. But with few pairs
     * and no switches known, a port that is good with some partners may just be behind the bad
     * link.
     */
    if (wide->at.place >= RB_AT_CORE)
        return narrow->at.place == RB_AT_PORT && main->partial && !check->sticky &&
               wide->symptoms[check->id].partial && !context->group_count &&
               !context->pattern->complete;
    bool alike = rb_cause_concerns(wide, check);
    if (narrow->at.place == RB_AT_CABLE || narrow->at.place == RB_AT_CABLES)
        return false;
    if (narrow->at.place == RB_AT_PORT)
        return alike && wide->at.place == RB_AT_SWITCH &&
               context->group[narrow->at.a] == wide->at.a && !check->own_fault;
    return narrow->at.place <= RB_AT_CUT && (alike || !check->own_fault) &&
           (narrow->at.place != RB_AT_CUT || context->cuts[narrow->at.a].inside[wide->at.a]) &&
           rb_passes(context, &main->example, &wide->at, RB_NO_DIRECTION);
}

static void drop_marked(rb_causes *causes)
{
    size_t kept = 0;
    for (size_t i = 0; i < causes->count; i++)
        if (!causes->items[i].dropped)
            causes->items[kept++] = causes->items[i];
    causes->count = kept;
}

static bool same_host_and_kind(const rb_context *context, const rb_cause *a, const rb_cause *b)
{
    const rb_port *ports = context->cluster->ports;
    /* A fault near the line between a warning and a failure may take some ports across it. */
    return b->at.place == RB_AT_PORT &&
           (a->fails == b->fails || rb_main_symptom(a)->check == rb_main_symptom(b)->check) &&
           ports[a->at.a].host == ports[b->at.a].host &&
           rb_main_symptom(a)->check->quantity == rb_main_symptom(b)->check->quantity;
}

/* Where all of a host's ports have the same trouble, the host has it. */
static void merge_hosts(rb_causes *causes, const rb_context *context)
{
    const rb_cluster *cluster = context->cluster;

    for (size_t i = 0; i < causes->count; i++) {
        rb_cause first = causes->items[i], *host = &causes->items[i];
        if (first.at.place != RB_AT_PORT || first.dropped)
            continue;
        uint32_t index = cluster->ports[first.at.a].host, alike = 1;
        for (size_t j = i + 1; j < causes->count; j++)
            alike += same_host_and_kind(context, &first, &causes->items[j]);
        if (alike < 2 || alike < cluster->hosts[index].port_count)
            continue;
        host->at = (rb_suspect){RB_AT_HOST, index, .direction = first.at.direction};
        for (size_t j = i + 1; j < causes->count; j++) {
            rb_cause *other = &causes->items[j];
            if (!same_host_and_kind(context, &first, other))
                continue;
            other->dropped = true;
            host->fails |= other->fails;
            host->at.direction |= other->at.direction;
            RB_EACH (const rb_symptom, symptom, other->symptoms, RB_CHECKS)
                if (symptom->check)
                    add_symptom(host, *symptom);
        }
    }

    drop_marked(causes);
}

/* It is past a limit, and yet no worse than its like. */
static bool only_breaks_limits(const rb_cause *cause)
{
    RB_EACH (const rb_symptom, symptom, cause->symptoms, RB_CHECKS) {
        rb_check_id id = symptom->check ? symptom->check->id : RB_CHECK_MIN_BW;
        if (id != RB_CHECK_MIN_BW && id != RB_CHECK_MAX_LAT && id != RB_CHECK_MAX_P99)
            return false;
    }
    return cause->fails;
}

static bool is_inactive(const rb_cause *cause)
{
    return cause->symptoms[RB_CHECK_DOWN].check || cause->symptoms[RB_CHECK_WILL_NOT_OPEN].check;
}

/* Makes one cause, of the fabric, of all that pass the test, if there are at least so many. */
static void merge_shared(rb_causes *causes, bool (*test)(const rb_cause *), size_t fewest)
{
    size_t count = 0;
    RB_EACH (const rb_cause, cause, causes->items, causes->count)
        count += test(cause);
    if (count < RB_MAX(fewest, 2U))
        return;
    rb_causes shared = {0};
    RB_EACH (rb_cause, cause, causes->items, causes->count) {
        cause->dropped = test(cause);
        for (size_t i = 0; cause->dropped && i < RB_CHECKS; i++) {
            rb_symptom symptom = cause->symptoms[i];
            symptom.total = 0; /* unknown */
            if (symptom.check)
                rb_causes_add(&shared, (rb_suspect){.place = RB_AT_FABRIC}, symptom.check, symptom,
                              symptom.fails)
                    ->fails = true;
        }
    }
    drop_marked(causes);
    RB_EACH (const rb_cause, cause, shared.items, shared.count)
        *RB_APPEND(causes->items, causes->count) = *cause;
    free(shared.items);
}

void rb_causes_reduce(rb_causes *causes, const rb_context *context)
{
    const rb_cluster *cluster = context->cluster;
    /* A limit that cuts through ports which agree with each other singles none of them out. */
    merge_shared(causes, only_breaks_limits,
                 RB_MIN((uint32_t)RB_FEWEST_TO_SHARE, cluster->driven_count / 2));
    if (cluster->host_count > 1)
        merge_shared(causes, is_inactive, cluster->port_count);
    RB_EACH (rb_cause, narrow, causes->items, causes->count)
        for (size_t i = 0; i < causes->count && !narrow->dropped; i++)
            narrow->dropped = explains(context, &causes->items[i], narrow);
    drop_marked(causes);
    merge_hosts(causes, context);
}
