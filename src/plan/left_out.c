/* Says which ports are not in the fabric under test, and why. */
#include "hosts.h"

static void note(rb_result *result, rb_note_kind kind, uint32_t endpoint, const char *text)
{
    rb_result_add_note(result, kind, endpoint, result->started_ms, text);
}

static void note_cut_off(const rb_seen *seen, const rb_seen_host *host, rb_result *result)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->wanted && (port->info.fabric == seen->fabric || !port->info.active))
            return;
    rb_label text = rb_label_of(
        "its host has no %s port to meet the others with; check the adapter's link type",
        rb_fabric_names[seen->fabric]);
    note(result, RB_NOTE_UNPAIRED, host->ranks[0], text.text);
}

static void note_unused(const rb_seen *seen, rb_result *result)
{
    rb_listing list = {0};
    RB_EACH_SEEN (seen, host, port)
        if (port->chosen && !port->wanted && !port->info.active && port->built_in)
            rb_listing_add(&list, rb_found_label(host->info->name, &port->info).text);
    if (!list.count)
        return;
    RB_AUTO rb_text text = {0};
    rb_text_add(&text, "ports that are down on %s too count as unused: ",
                seen->request.own_host ? "the host's other adapters" : "most similar hosts");
    rb_listing_end(&list, &text);
    note(result, RB_NOTE_NARROWED, RB_NONE, text.data);
}

static bool is_other(const rb_seen_port *port)
{
    return port->chosen && !port->wanted && (port->info.active || !port->built_in);
}

static rb_label reason_of(const rb_seen *seen, const rb_seen_port *port)
{
    static const char *const reasons[RB_EXCLUSIONS] = {
        [RB_MANAGES] = "for managing NVSwitches",
        [RB_NOT_SUPPORTED] = "EFA, which is not supported",
        [RB_SHARES_A_CABLE] = "virtual functions",
        [RB_REACHES_NOBODY] = "reaching no other host",
        [RB_ON_ANOTHER_NETWORK] = "reaching none of those tested",
        [RB_LEFT_OUT_BEFORE] = "as in the earlier run"};
    const rb_model *model = &seen->models[port->model];
    if (!port->exclusion && *model->example->info.open_error)
        return rb_label_of("will not open: %s", port->info.open_error);
    if (port->exclusion || port->built_in)
        return rb_label_of("%s", port->exclusion ? reasons[port->exclusion] : "with no GID");
    rb_label rate = model->gbit_s > 0 ? rb_label_of(", %.4g Gb/s", model->gbit_s) : (rb_label){""};
    if (!model->gbit_s && !port->info.active)
        RB_SET(rate.text, ", down");
    return rb_label_of("%s%s%s%s", rb_fabric_names[port->info.fabric], rate.text,
                       *port->adapter.board ? ", board " : "", port->adapter.board);
}

static bool is_under_test_somewhere(const rb_seen *seen, const char *name)
{
    RB_EACH_SEEN (seen, host, port)
        if (port->wanted && !strcmp(port->info.device, name))
            return true;
    return false;
}

/* Adds the ports that are left out for one reason, and the -d that would test them. */
static void add_group(const rb_seen *seen, const char *reason, rb_text *text)
{
    rb_listing list = {0};
    rb_lookup known = {0};
    RB_AUTO rb_text devices = {0};
    bool ambiguous = false;
    RB_EACH_SEEN (seen, host, port) {
        if (!is_other(port) || strcmp(reason_of(seen, port).text, reason) != 0)
            continue;
        rb_listing_add(&list, rb_found_label(host->info->name, &port->info).text);
        bool part = false; /* of a device whose other port is under test */
        RB_EACH (const rb_seen_port, other, host->ports, host->port_count)
            part |= other->wanted && !strcmp(other->info.device, port->info.device);
        rb_label name = rb_label_of("%s%s%.0u", port->info.device, part ? ":" : "",
                                    part ? port->info.number : 0);
        uint32_t *slot = rb_lookup_slot(&known, "%s", name.text);
        if (*slot != RB_NONE)
            continue;
        *slot = 0;
        rb_text_add(&devices, "%s%s", devices.length ? "," : "", name.text);
        ambiguous |= is_under_test_somewhere(seen, name.text);
    }
    rb_listing_end(&list, text);
    rb_text_add(text, " (%s; -d %s selects them%s)", reason, devices.data,
                ambiguous ? ", but also ports under test, since names differ by host" : "");
    rb_lookup_free(&known);
}

static void note_others(const rb_seen *seen, rb_result *result)
{
    rb_lookup told = {0};
    RB_AUTO rb_text text = {0};
    RB_EACH_SEEN (seen, host, port) {
        if (!is_other(port))
            continue;
        rb_label reason = reason_of(seen, port);
        uint32_t *slot = rb_lookup_slot(&told, "%s", reason.text);
        if (*slot != RB_NONE)
            continue;
        *slot = 0;
        rb_text_add(&text,
                    text.length ? "; " : "ports outside the fabric under test were left out: ");
        add_group(seen, reason.text, &text);
    }
    if (text.length)
        note(result, RB_NOTE_NARROWED, RB_NONE, text.data);
    rb_lookup_free(&told);
}

/*
 * Ports that reach nobody, and would otherwise have been the fabric, may be a fabric that is dead.
 */
static void note_silent_fabric(const rb_seen *seen, rb_result *result)
{
    double tested = 0, silent[RB_IWARP + 1] = {0};
    uint32_t count[RB_IWARP + 1] = {0};
    RB_EACH_SEEN (seen, host, port) {
        bool is_silent = port->exclusion == RB_REACHES_NOBODY && !port->wanted;
        tested += port->wanted ? fmax(port->info.link_gbit_s, 1) : 0;
        silent[port->info.fabric] += is_silent ? fmax(port->info.link_gbit_s, 1) : 0;
        count[port->info.fabric] += is_silent;
    }
    for (rb_fabric fabric = RB_INFINIBAND; fabric <= RB_IWARP; fabric++) {
        if (!count[fabric] || silent[fabric] < tested)
            continue;
        rb_label text = rb_label_of(
            "%u %s ports with the capacity of those tested, or more, reach no other host",
            count[fabric], rb_fabric_names[fabric]);
        /* Only InfiniBand ports have a known reason to: they may manage NVSwitches. */
        if (fabric == RB_INFINIBAND || silent[fabric] == tested)
            note(result, RB_NOTE_SILENT_PORTS, RB_NONE, text.text);
        else
            note(result, RB_NOTE_UNPAIRED, RB_NONE,
                 rb_label_of("%s; choose the fabric with -d", text.text).text);
    }
}

/* The ports under test, or those of another model. */
typedef struct {
    uint32_t count;
    double gbit_s, fastest_gbit_s,
        pcie; /* of all; of one port; of the best adapter, as GT/s by lanes */
} capacity;

static void add_capacity(capacity *sum, const rb_seen_port *port)
{
    sum->count++;
    sum->gbit_s += port->info.link_gbit_s;
    sum->fastest_gbit_s = fmax(sum->fastest_gbit_s, port->info.link_gbit_s);
    sum->pcie = fmax(sum->pcie, (double)port->adapter.pcie_max_gt_s * port->adapter.pcie_max_lanes);
}

/* A front-end adapter must not pass for a fabric that is down, or that most hosts have lost. */
static void note_better_models(const rb_seen *seen, rb_result *result)
{
    RB_AUTO capacity *others = rb_alloc(seen->model_count, sizeof *others);
    capacity tested = {0};
    RB_EACH_SEEN (seen, host, port) {
        if (port->wanted)
            add_capacity(&tested, port);
        else if (port->chosen && !port->built_in && !port->exclusion &&
                 (port->info.active || !rb_is_on_a_working_adapter(host, port)))
            add_capacity(&others[port->model], port);
    }
    for (uint32_t i = 0; i < seen->model_count; i++) {
        const capacity *own = &others[i];
        const char *kind = rb_fabric_names[seen->models[i].example->info.fabric];
        bool down = !(seen->models[i].gbit_s > 0);
        /* A port that is down seldom knows its rate, but its adapter's PCIe link hints at it. */
        if (down && (own->gbit_s > tested.gbit_s ||
                     (own->count >= tested.count && own->pcie > tested.pcie)))
            note(result, RB_NOTE_UNPAIRED, RB_NONE,
                 rb_label_of("%u %s ports, on faster adapters than those tested, are all down; "
                             "choose the fabric with -d",
                             own->count, kind)
                     .text);
        else if (!down && own->fastest_gbit_s > tested.fastest_gbit_s)
            note(result, RB_NOTE_SILENT_PORTS, RB_NONE,
                 rb_label_of("a faster %s model, with %u port%s, was left out", kind, own->count,
                             rb_plural(own->count))
                     .text);
    }
}

static void note_pods(const rb_seen *seen, rb_result *result)
{
    rb_lookup known = {0};
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count) {
        RB_EACH (const uint32_t, rank, host->ranks, host->rank_count) {
            const char *name = seen->ranks[*rank].host.name;
            uint32_t *slot = rb_lookup_slot(&known, "%s", name);
            if (*slot == RB_NONE && strcmp(name, host->info->name) != 0)
                note(result, RB_NOTE_OTHER_NAME, *rank, name);
            *slot = 0;
        }
    }
    rb_lookup_free(&known);
}

void rb_note_left_out(const rb_seen *seen, rb_result *result)
{
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count)
        note_cut_off(seen, host, result);
    note_pods(seen, result);
    if (seen->resumed)
        return; /* its file says the rest */
    note_unused(seen, result);
    note_others(seen, result);
    note_silent_fabric(seen, result);
    note_better_models(seen, result);
}
