/* Names the ports and hosts that differ from the majority, which needs no traffic. */
#include "verdict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SINGLE_PORTS = 8 /* more with one warning are one finding */
};

/* One property of one port. */
typedef struct {
    uint32_t endpoint;
    char among[80]; /* ports are compared where this is equal */
    char text[96];  /* "": unknown */
    double amount;  /* more is better */
} property;

typedef struct {
    const char *kind, *name, *advice;
    void (*read)(const rb_endpoint *endpoint, property *out);
    /* Whether a port that has less than the usual one fails. May be NULL. */
    bool (*fails)(const rb_endpoint *odd, const rb_endpoint *usual);
} aspect;

static void among_models(const rb_endpoint *endpoint, property *out)
{
    RB_SET(out->among, "%d %x %x %s", endpoint->port.fabric, endpoint->adapter.vendor_id,
           endpoint->adapter.part_id, endpoint->adapter.board);
}

static void read_link(const rb_endpoint *endpoint, property *out)
{
    const rb_port_info *port = &endpoint->port;
    among_models(endpoint, out);
    out->amount = port->link_gbit_s;
    if (port->active && !port->software && port->link_gbit_s > 0)
        RB_SET(out->text, "%ux %s (%.4g Gb/s)", port->lanes, port->speed, port->link_gbit_s);
}

static void read_pcie(const rb_endpoint *endpoint, property *out)
{
    among_models(endpoint, out);
    out->amount = rb_pcie_gbit_s(&endpoint->adapter);
    if (!isnan(out->amount))
        RB_SET(out->text, "%g GT/s x%u", endpoint->adapter.pcie_gt_s, endpoint->adapter.pcie_lanes);
}

static void read_mtu(const rb_endpoint *endpoint, property *out)
{
    RB_SET(out->among, "%d", endpoint->port.fabric);
    out->amount = endpoint->port.mtu;
    if (endpoint->port.active && endpoint->port.mtu)
        RB_SET(out->text, "%u", endpoint->port.mtu);
}

static void read_firmware(const rb_endpoint *endpoint, property *out)
{
    among_models(endpoint, out);
    RB_SET(out->text, "%s", endpoint->adapter.firmware);
}

static bool lowers_rate(const rb_endpoint *odd, const rb_endpoint *usual)
{
    return rb_expected_gbit_s(&odd->port, &odd->adapter, usual->port.mtu, false) <
           0.95 * rb_expected_gbit_s(&usual->port, &usual->adapter, usual->port.mtu, false);
}

static const char pcie_advice[] = "Reseat the adapter; check the slot, the riser and the BIOS.";

static const aspect aspects[] = {
    {"link_speed", "link", "Reseat or replace the cable; check the switch port's settings.",
     read_link, lowers_rate},
    {"pcie", "PCIe link", pcie_advice, read_pcie, lowers_rate},
    {"mtu", "MTU", "Set one MTU on every port and switch; a pair uses the smaller.", read_mtu,
     NULL},
    {"firmware", "firmware", "Bring like adapters to one firmware version.", read_firmware, NULL},
};

static int by_value(const void *left, const void *right)
{
    const property *a = left, *b = right;
    int order = strcmp(a->among, b->among);
    order = order ? order : strcmp(a->text, b->text);
    return order ? order : (a->endpoint > b->endpoint) - (a->endpoint < b->endpoint);
}

/* Takes `evidence`. A port that has failed already gets it as a likely reason. */
static void report_ports(const rb_survey *survey, rb_judgement *judgement, rb_finding finding,
                         const uint32_t *ports, size_t count, rb_text *evidence)
{
    char *words = rb_text_take(evidence);
    rb_text text = {0};
    bool as_one = count > MOST_SINGLE_PORTS && !finding.fails;
    if (as_one) {
        finding.scope = RB_SCOPE_FABRIC;
        for (size_t i = 0; i < count; i++)
            rb_blame_port(&finding, survey->result, ports[i]);
        rb_text_add(&text, "%zu ports (", count);
        rb_list_endpoints(&text, survey->result, ports, count, false);
        rb_text_add(&text, "): %s", words);
        rb_add_finding(judgement, finding, &text);
    }
    for (size_t i = 0; !as_one && i < count; i++) {
        rb_finding *known = finding.fails ? rb_failure_of(judgement, ports[i]) : NULL;
        if (!known)
            rb_name_port(&text, survey, ports[i]);
        rb_text_add(&text, "%s%s", known ? "" : ": ", words);
        if (known)
            rb_extend_finding(known, &text);
        else
            rb_blame_port(rb_add_finding(judgement, finding, &text), survey->result, ports[i]);
    }
    free(words);
}

static size_t run_length(const property *items, size_t count, bool same_text)
{
    size_t length = 1;
    while (length < count && !strcmp(items[length].among, items->among) &&
           (!same_text || !strcmp(items[length].text, items->text)))
        length++;
    return length;
}

/* The commonest value; but where less can fail, the best that a quarter of the ports have. */
static const property *find_usual(const aspect *what, const property *items, size_t count)
{
    const property *commonest = items, *best = NULL;
    size_t most = 0;
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(items + i, count - i, true);
        if (length > most || (length == most && items[i].amount > commonest->amount)) {
            most = length;
            commonest = &items[i];
        }
        if (what->fails && 4 * length >= count && (!best || items[i].amount > best->amount))
            best = &items[i];
    }
    return best ? best : commonest;
}

/* Ports that differ by whole rails were built that way. */
static bool share_a_rail(const rb_endpoint *ends, const property *odd, size_t odd_count,
                         const property *usual, size_t usual_count)
{
    for (size_t i = 0; i < odd_count; i++)
        for (size_t j = 0; j < usual_count; j++)
            if (ends[odd[i].endpoint].rail == ends[usual[j].endpoint].rail)
                return true;
    return false;
}

static void compare_like_ports(const rb_survey *survey, rb_judgement *judgement, const aspect *what,
                               const property *items, size_t count)
{
    const rb_endpoint *ends = survey->result->endpoints;
    const property *usual = find_usual(what, items, count);
    size_t most = run_length(usual, count - (size_t)(usual - items), true);
    uint32_t *ports = rb_alloc(count, sizeof *ports);
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(items + i, count - i, true);
        if (&items[i] == usual)
            continue;
        for (size_t j = 0; j < length; j++)
            ports[j] = items[i + j].endpoint;
        rb_finding finding = {.scope = RB_SCOPE_PORT, .kind = what->kind, .advice = what->advice};
        finding.fails =
            what->fails && items[i].amount < usual->amount &&
            what->fails(&ends[ports[0]], &ends[usual->endpoint]) &&
            ((length == 1 && most > 1) || share_a_rail(ends, items + i, length, usual, most));
        rb_text text = {0};
        rb_text_add(&text, "%s is %s, against %s on %zu of %zu like ports", what->name,
                    items[i].text, usual->text, most, count);
        report_ports(survey, judgement, finding, ports, length, &text);
    }
    free(ports);
}

static void judge_aspect(const rb_survey *survey, rb_judgement *judgement, const aspect *what)
{
    const rb_result *result = survey->result;
    property *items = rb_alloc(result->endpoint_count, sizeof *items);
    size_t count = 0;
    for (uint32_t i = 0; i < result->endpoint_count; i++) {
        items[count] = (property){.endpoint = i};
        what->read(&result->endpoints[i], &items[count]);
        count += result->endpoints[i].speaker == i && items[count].text[0];
    }
    qsort(items, count, sizeof *items, by_value);
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(items + i, count - i, false);
        compare_like_ports(survey, judgement, what, items + i, length);
    }
    free(items);
}

static bool is_named_for(const rb_judgement *judgement, const char *kind, uint32_t endpoint)
{
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const rb_finding *finding = &judgement->findings[i];
        for (uint32_t j = 0; !strcmp(finding->kind, kind) && j < finding->endpoint_count; j++)
            if (finding->endpoints[j] == endpoint)
                return true;
    }
    return false;
}

static bool is_undertrained(const rb_endpoint *endpoint)
{
    return !isnan(rb_pcie_gbit_s(&endpoint->adapter)) &&
           (endpoint->adapter.pcie_gt_s < endpoint->adapter.pcie_max_gt_s ||
            endpoint->adapter.pcie_lanes < endpoint->adapter.pcie_max_lanes);
}

static bool is_remote(const rb_endpoint *endpoint)
{
    return endpoint->placement.locality == RB_REMOTE;
}

static void warn_of(const rb_survey *survey, rb_judgement *judgement, const char *kind,
                    bool (*test)(const rb_endpoint *), const char *words, const char *advice)
{
    uint32_t *ports = NULL, count = 0;
    for (uint32_t i = 0; i < survey->result->endpoint_count; i++) {
        const rb_endpoint *endpoint = &survey->result->endpoints[i];
        if (endpoint->speaker == i && test(endpoint) && !is_named_for(judgement, kind, i))
            *RB_APPEND(ports, count) = i;
    }
    rb_text text = {0};
    rb_text_add(&text, "%s", words);
    report_ports(survey, judgement, (rb_finding){.kind = kind, .advice = advice}, ports, count,
                 &text);
    free(ports);
}

static bool lacks_adapter(const rb_result *result, uint32_t host)
{
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_MISSING_ADAPTER && note->endpoint < result->endpoint_count &&
            result->endpoints[note->endpoint].host_index == host)
            return true;
    return false;
}

static void compare_port_counts(const rb_survey *survey, rb_judgement *judgement)
{
    const rb_result *result = survey->result;
    uint32_t count = result->endpoint_count, usual = 1, hosts = 0;
    uint32_t *ports = rb_alloc(count, sizeof *ports), *having = rb_alloc(count + 1, sizeof *having);
    for (uint32_t i = 0; i < count; i++)
        ports[result->endpoints[i].host_index] += result->endpoints[i].speaker == i;
    for (; hosts < count && ports[hosts]; hosts++)
        having[ports[hosts]]++;
    for (uint32_t i = 1; i <= count; i++)
        usual = having[i] >= having[usual] ? i : usual;
    for (uint32_t host = 0; host < hosts; host++) {
        if (ports[host] == usual || lacks_adapter(result, host))
            continue;
        rb_finding finding = {.scope = RB_SCOPE_HOST,
                              .kind = "port_count",
                              .advice =
                                  "Check that every adapter is seated, and its driver loaded."};
        for (uint32_t i = 0; i < count; i++)
            if (result->endpoints[i].host_index == host)
                *RB_APPEND(finding.endpoints, finding.endpoint_count) = i;
        rb_text text = {0};
        rb_list_endpoints(&text, result, finding.endpoints, finding.endpoint_count, true);
        rb_text_add(&text, ": has %u port%s, against %u on %u of %u hosts", ports[host],
                    ports[host] > 1 ? "s" : "", usual, having[usual], hosts);
        rb_add_finding(judgement, finding, &text);
    }
    free(ports);
    free(having);
}

void rb_judge_inventory(const rb_survey *survey, rb_judgement *judgement)
{
    for (size_t i = 0; i < RB_COUNT(aspects); i++)
        judge_aspect(survey, judgement, &aspects[i]);
    warn_of(survey, judgement, "pcie", is_undertrained,
            "PCIe link is slower or narrower than the adapter can do", pcie_advice);
    warn_of(survey, judgement, "placement", is_remote,
            "the rank or its memory is on another NUMA node than the adapter",
            "Allow the job the cores and memory next to each adapter.");
    compare_port_counts(survey, judgement);
}
