/* The fabrics of the accuracy study, and what counts as locating their faults. */
#include "model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double between(uint64_t *random, double low, double high)
{
    return low + (high - low) * rb_random_below(random, 1 << 30) / (1 << 30);
}

static bool one_in(uint64_t *random, uint32_t chances)
{
    return !rb_random_below(random, chances);
}

static uint32_t draw_ports(uint64_t *random)
{
    static const struct {
        uint32_t ports, pct;
    } sizes[] = {{16, 20},  {24, 12}, {32, 20}, {48, 12}, {64, 16},
                 {128, 11}, {256, 5}, {512, 2}, {1024, 2}};
    size_t i = 0;
    for (uint32_t pct = rb_random_below(random, 100); pct >= sizes[i].pct; i++)
        pct -= sizes[i].pct;
    return sizes[i].ports;
}

static void draw_shape(fabric *model, uint64_t *random)
{
    model->ports = draw_ports(random);
    model->rails = one_in(random, 2) ? 1 : 2U << rb_random_below(random, 2);
    uint32_t tiers = model->ports <= 64 && one_in(random, 4) ? 1 : 2 + one_in(random, 2);
    if (tiers == 1)
        return;
    uint32_t size = model->ports <= 64 ? 8 : model->ports <= 256 ? 16 : 32;
    model->leaf_size =
        size * tiers * 2 > 3 * model->ports / 2 || one_in(random, 3) ? size / 2 : size;
    model->uplinks = model->leaf_size >> one_in(random, 2);
    model->rails = RB_MIN(model->rails, model->leaf_size / 2);
    uint32_t leaves = fabric_leaves(model);
    if (tiers == 3 && leaves >= 4)
        model->pod_size = leaves >= 12 ? leaves / 4 : 2;
    model->rail_optimised = one_in(random, 2) && leaves % model->rails == 0;
    model->hashed_routes = one_in(random, 2);
}

static fault_place draw_place(const fabric *model, uint64_t *random)
{
    static const fault_place places[] = {AT_PORT, AT_PORT,   AT_PORT,    AT_PORT,  AT_PORT,
                                         AT_PORT, AT_PORT,   AT_HOST,    AT_HOST,  AT_PAIR,
                                         AT_PAIR, AT_SWITCH, AT_UPLINKS, AT_CABLE, AT_POD};
    for (;;) {
        fault_place place = places[rb_random_below(random, RB_COUNT(places))];
        if (place == AT_HOST  ? model->rails > 1
            : place == AT_POD ? model->pod_size && model->topology_file
                              : place < AT_SWITCH || model->uplinks)
            return place;
    }
}

static fault draw_fault(const fabric *model, uint64_t *random)
{
    static const fault_effect effects[] = {SLOW,    SLOW,  SLOW,       SLOW,    DELAYED,
                                           DELAYED, LOSSY, BLACK_HOLE, CORRUPT, DOWN};
    fault what = {.place = draw_place(model, random)};
    /* Without a file, a slow path between switches is just a long one. */
    size_t choices = what.place <= AT_HOST                            ? RB_COUNT(effects)
                     : what.place == AT_PAIR                          ? RB_COUNT(effects) - 1
                     : model->topology_file && what.place != AT_CABLE ? 6
                                                                      : 4;
    what.effect = effects[rb_random_below(random, (uint32_t)choices)];
    uint32_t port = rb_random_below(random, model->ports);
    what.a = what.place == AT_HOST     ? port / model->rails
             : what.place == AT_POD    ? fabric_pod_of(model, port)
             : what.place >= AT_SWITCH ? fabric_leaf_of(model, port)
                                       : port;
    if (what.place == AT_PAIR)
        what.b = (port + model->rails + rb_random_below(random, model->ports - 2 * model->rails)) %
                 model->ports;
    if (what.place == AT_CABLE)
        what.b = rb_random_below(random, model->uplinks);
    /* A shorter delay between switches cannot be told from a longer cable. */
    double least_us = model->real_spread && what.place <= AT_SWITCH ? 0.5 : 2;
    double least_share = model->real_spread ? 0.05 : 0.15;
    /* Even in the logarithm, so that faults near the least are common. */
    what.amount = what.effect == DELAYED ? least_us * pow(20 / least_us, between(random, 0, 1))
                  : what.effect == LOSSY
                      ? between(random, 0.5, 0.99)
                      : least_share * pow(0.9 / least_share, between(random, 0, 1));
    if (what.effect == SLOW && what.place != AT_SWITCH)
        what.direction = (rb_direction)(1 + rb_random_below(random, 3));
    return what;
}

fault fabric_draw_port_fault(const fabric *model, uint32_t port, uint64_t *random)
{
    fault what;
    do
        what = draw_fault(model, random);
    while (what.place != AT_PORT);
    what.a = port;
    return what;
}

static bool is_in(const fabric *model, const fault *what, uint32_t port)
{
    switch (what->place) {
    case AT_PORT:
        return port == what->a;
    case AT_HOST:
        return port / fabric_rails(model) == what->a;
    case AT_PAIR:
        return port == what->a || port == what->b;
    case AT_POD:
        return fabric_pod_of(model, port) == what->a;
    case AT_FABRIC:
        return true;
    default:
        return fabric_leaf_of(model, port) == what->a;
    }
}

/* No fault lies within another, or on the same host, and half of the ports stay clear of all. */
static bool has_room(const fabric *model, const fault *what)
{
    uint32_t rails = model->rails, taken = 0;
    for (uint32_t port = 0; port < model->ports; port++) {
        bool own = is_in(model, what, port), used = own;
        RB_EACH (const fault, old, model->faults, model->fault_count) {
            used |= is_in(model, old, port);
            for (uint32_t mate = port / rails * rails; own && mate / rails == port / rails; mate++)
                if (is_in(model, old, mate) && (mate == port || old->place + what->place == 0))
                    return false;
        }
        taken += used;
    }
    return 2 * taken <= model->ports;
}

static fabric draw(uint64_t seed, bool real_spread)
{
    uint64_t random = seed * 0x2545f4914f6cdd1d;
    fabric model = {.seed = seed, .real_spread = real_spread};
    draw_shape(&model, &random);
    model.mixed_adapters = one_in(&random, 3);
    model.topology_file = one_in(&random, 2);
    model.cables = (cabling)rb_random_below(&random, 3);
    model.noise = between(&random, 0.01, 0.03);
    if (one_in(&random, 3))
        return model;
    if (one_in(&random, 40)) {
        model.faults[model.fault_count++] =
            (fault){AT_FABRIC, SLOW, .amount = between(&random, real_spread ? 0.05 : 0.15, 0.6)};
        return model;
    }
    uint32_t wanted = 1 + rb_random_below(&random, MAX_FAULTS);
    for (int tries = 0; model.fault_count < wanted && tries < 100; tries++) {
        fault what = draw_fault(&model, &random);
        if (has_room(&model, &what))
            model.faults[model.fault_count++] = what;
    }
    return model;
}

fabric fabric_draw(uint64_t seed)
{
    return draw(seed, true);
}

fabric fabric_draw_rough(uint64_t seed)
{
    return draw(seed, false);
}

static bool blames_members(const fabric *model, const rb_finding *finding, const fault *what)
{
    uint32_t members = 0;
    for (uint32_t port = 0; port < model->ports; port++)
        members += is_in(model, what, port);
    for (uint32_t i = 0; i < finding->port_count; i++)
        if (!is_in(model, what, finding->ports[i]))
            return false;
    return finding->port_count == members;
}

static bool names_group_of(const rb_judgement *judgement, const rb_finding *finding, uint32_t port)
{
    for (uint32_t i = 0; judgement->group[port] != RB_NONE && i < finding->switch_count; i++)
        if (!strcmp(finding->switches[i], judgement->group_names[judgement->group[port]]))
            return true;
    return false;
}

/* The leaf and no other; but two leaves have only the links between them, as have two pods. */
static bool names_links(const fabric *model, const rb_judgement *judgement,
                        const rb_finding *finding, const fault *what)
{
    if (what->place == AT_POD) {
        bool two = fabric_leaves(model) <= 2 * model->pod_size;
        uint32_t spines = 0;
        for (uint32_t i = 0; i < finding->switch_count; i++) {
            const char *name = finding->switches[i];
            bool spine = !strncmp(name, "spine", 5);
            if (!strncmp(name, "leaf", 4) ||
                (spine && !two && strtoul(name + 5, NULL, 10) / model->uplinks != what->a))
                return false;
            spines += spine;
        }
        return spines >= model->uplinks;
    }
    for (uint32_t port = 0; port < model->ports; port++) {
        bool own = is_in(model, what, port);
        if (own != names_group_of(judgement, finding, port) && (own || fabric_leaves(model) > 2))
            return false;
    }
    return true;
}

bool finding_locates(const fabric *model, const rb_judgement *judgement, const rb_finding *finding,
                     const fault *what)
{
    static const rb_scope scopes[PLACES] = {RB_SCOPE_PORT,   RB_SCOPE_HOST,  RB_SCOPE_PAIR,
                                            RB_SCOPE_SWITCH, RB_SCOPE_LINK,  RB_SCOPE_LINK,
                                            RB_SCOPE_LINK,   RB_SCOPE_FABRIC};
    static const char *const kinds[EFFECTS] = {"low_bandwidth", "high_latency", "packet_loss",
                                               "unreachable",   "port_down",    "corruption",
                                               "stall"};
    /* A slight delay is named by a warning. */
    bool must_fail = what->effect != DELAYED || what->amount >= 2;
    if ((must_fail && !finding->fails) || finding->scope != scopes[what->place] ||
        strcmp(finding->check->kind, kinds[what->effect]) != 0)
        return false;
    if (finding->scope == RB_SCOPE_FABRIC)
        return true;
    if (finding->scope == RB_SCOPE_LINK)
        return names_links(model, judgement, finding, what);
    rb_direction direction = what->direction ? what->direction : RB_BOTH_WAYS;
    if (what->place == AT_PAIR && what->a > what->b && direction != RB_BOTH_WAYS)
        direction = direction == RB_INBOUND ? RB_OUTBOUND : RB_INBOUND;
    return blames_members(model, finding, what) &&
           (what->effect != SLOW || finding->at.direction == direction);
}
