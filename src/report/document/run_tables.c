/* What was measured, where, and with which settings. */
#include "document.h"

#include "../words.h"

static rb_label link_text(const rb_port_info *port)
{
    if (port->software)
        return rb_label_of("software");
    if (port->link_gbit_s > 0 && port->lanes)
        return rb_label_of("%ux %s, %.4g Gb/s", port->lanes, port->speed, port->link_gbit_s);
    return (rb_label){""};
}

/* The first few different texts among many, and how often each was seen; start from {0}. */
typedef struct {
    rb_label names[4];
    size_t seen[4], count, others;
} distinct;

static void count_distinct(distinct *list, const char *name)
{
    size_t i = 0;
    while (i < list->count && strcmp(list->names[i].text, name) != 0)
        i++;
    if (i == RB_COUNT(list->names)) {
        list->others++;
        return;
    }
    RB_SET(list->names[i].text, "%s", name);
    list->count = RB_MAX(list->count, i + 1);
    list->seen[i]++;
}

static void add_port_kinds(rb_text *text, const rb_result *result)
{
    distinct kinds = {0};
    RB_EACH (const rb_port, port, result->cluster.ports, result->cluster.driven_count) {
        rb_label kind, link = link_text(&port->info);
        RB_SET(kind.text, "%s (%s%sMTU %u)",
               port->info.unsupported ? "EFA" : rb_fabric_names[port->info.fabric], link.text,
               *link.text ? ", " : "", port->info.mtu);
        if (*port->info.open_error)
            RB_SET(kind.text, "that will not open");
        count_distinct(&kinds, kind.text);
    }
    for (size_t i = 0; i < kinds.count; i++)
        rb_text_add(text, "%s %zu %s", i ? "," : " Ports:", kinds.seen[i], kinds.names[i].text);
    rb_text_add(text, kinds.others ? ", %zu others." : ".", kinds.others);
}

static void add_roce_classes(rb_text *text, const rb_result *result)
{
    const char *asked = rb_result_setting(result, "tclass");
    asked = asked ? asked : rb_result_setting(result, "tos");
    distinct classes = {0};
    bool imposed = false;
    RB_EACH (const rb_port, port, result->cluster.ports, result->cluster.driven_count) {
        const rb_roce_class *roce = &port->info.roce;
        imposed |= !strcmp(roce->source, "tc");
        if (port->info.fabric != RB_ROCE || !port->info.active ||
            (port->info.software && !roce->traffic_class))
            continue;
        rb_label priority =
            roce->priority < 0 ? (rb_label){"unknown"} : rb_label_of("%d", roce->priority);
        count_distinct(&classes,
                       rb_label_of("traffic class %u (%s%s), priority %s, PFC %s",
                                   roce->traffic_class, *roce->source ? "from " : "none was found",
                                   roce->source, priority.text, rb_pfc_names[roce->pfc])
                           .text);
    }
    if (classes.count)
        rb_text_add(text,
                    !asked    ? "RoCE:"
                    : imposed ? "RoCE: traffic class %s was asked for, but one from tc overrides "
                                "it. The hosts have"
                              : "RoCE: traffic class %s, as asked. The hosts have",
                    asked);
    for (size_t i = 0; i < classes.count; i++)
        rb_text_add(text, "%s %s on %zu port%s", i ? ";" : "", classes.names[i].text,
                    classes.seen[i], rb_plural(classes.seen[i]));
    if (classes.count)
        rb_text_add(text, classes.others ? "; others on %zu." : ".", classes.others);
}

static void add_placement(rb_text *text, const rb_result *result)
{
    uint32_t by_locality[RB_REMOTE + 1] = {0}, own_core = 0;
    RB_EACH (const rb_worker, worker, result->cluster.workers, result->cluster.worker_count) {
        by_locality[worker->placement.locality]++;
        own_core += worker->placement.own_core;
    }
    rb_text_add(text, "Placement: %u of %u %ss have a core of their own", own_core,
                result->cluster.worker_count, rb_worker_noun(&result->cluster));
    static const char *const phrases[] = {"of unknown locality", "local to their port",
                                          "remote from their port"};
    for (size_t i = 0; i < RB_COUNT(phrases); i++)
        if (by_locality[i])
            rb_text_add(text, "; %u %s", by_locality[i], phrases[i]);
    rb_text_add(text, ".");
}

static void add_launch(rb_text *text, const rb_document *document)
{
    const rb_result *result = document->result;
    const rb_history *history = document->judgement->history;
    uint32_t ports = result->cluster.driven_count, hosts = result->cluster.host_count;
    if (history) {
        rb_text_add(
            text, "rdmabench %s: the latest measurements of %zu runs, on %u port%s of %u host%s.",
            PACKAGE_VERSION, history->count, ports, rb_plural(ports), hosts, rb_plural(hosts));
        return;
    }
    if (rb_patterns[result->pattern].own_host && hosts)
        rb_text_add(text, "rdmabench %s: a check of %u port%s of %s alone.", result->version, ports,
                    rb_plural(ports), result->cluster.hosts->name);
    else
        rb_text_add(text, "rdmabench %s: %u rank%s on %u port%s of %u host%s, %s.", result->version,
                    result->cluster.rank_count, rb_plural(result->cluster.rank_count), ports,
                    rb_plural(ports), hosts, rb_plural(hosts), rb_pattern_names[result->pattern]);
    rb_text_add(text, " Started %s, ran for %s.", rb_date_text(result->started_ms).text,
                rb_time_text((double)(rb_last_time_ms(result) - result->started_ms) / 1e3).text);
}

void rb_describe_run(const rb_document *document, bool with_placement)
{
    const rb_result *result = document->result;
    uint32_t ports = result->cluster.driven_count, software = 0;
    RB_EACH (const rb_port, port, result->cluster.ports, ports)
        software += port->info.software;

    rb_text text = {0};
    add_launch(&text, document);
    add_port_kinds(&text, result);
    rb_document_paragraph(document, &text);
    if (software)
        rb_text_add(&text, "%s are software devices: their figures are not those of RDMA hardware.",
                    software == ports ? "These" : "Some of these");
    rb_document_paragraph(document, &text);
    add_roce_classes(&text, result);
    rb_document_paragraph(document, &text);
    rb_describe_registration(document);
    if (with_placement)
        add_placement(&text, result);
    rb_document_paragraph(document, &text);
    if (rb_pass_count(result) > 1)
        rb_text_add(&text, "Soak: %" PRIu64 " passes. Each pair is shown in its worst pass.",
                    rb_pass_count(result));
    else if (rb_result_setting(result, "soak") && !document->judgement->history)
        rb_text_add(&text, "Soak: there was time for only one pass.");
    rb_document_paragraph(document, &text);
}

static void add_index(rb_table *table, int32_t index, const char *otherwise)
{
    if (index < 0)
        rb_table_text(table, otherwise);
    else
        rb_table_add(table, "%d", index);
}

static void add_identity(rb_table *table, const rb_endpoint *endpoint)
{
    add_index(table, endpoint->rank, "none");
    rb_table_text(table, endpoint->host);
    rb_table_text(table, endpoint->found.port.device);
    rb_table_add(table, "%u", endpoint->found.port.number);
}

static void add_switch(rb_table *table, const rb_judgement *judgement, uint32_t index)
{
    const char *name = rb_switch_name(judgement, index);
    uint32_t port = judgement->switch_port ? judgement->switch_port[index] : 0;
    rb_table_add(table, "%s%s%.0u", name ? name : "", port ? " port " : "", port);
}

void rb_describe_ports(const rb_document *document)
{
    const rb_cluster *cluster = &document->result->cluster;
    rb_table table =
        rb_table_new("rllrrlllrllll", "rank|host|device|port|rail|fabric|state|link|MTU|"
                                      "address|firmware|serial|switch");
    for (uint32_t i = 0; i < rb_endpoint_count(cluster); i++) {
        const rb_endpoint row = rb_endpoint_at(cluster, i), *endpoint = &row;
        const rb_port_info *port = &endpoint->found.port;
        add_identity(&table, endpoint);
        rb_table_add(&table, "%u", endpoint->rail);
        rb_table_text(&table, rb_fabric_names[port->fabric]);
        rb_table_text(&table, port->state);
        rb_table_text(&table, link_text(port).text);
        rb_table_count(&table, port->mtu);
        if (port->lid)
            rb_table_add(&table, "LID %u", port->lid);
        else if (*port->gid && port->gid_index >= 0)
            rb_table_add(&table, "%s (GID %d%s%s)", port->gid, port->gid_index,
                         *port->gid_kind ? ", " : "", port->gid_kind);
        else
            rb_table_text(&table, port->gid);
        rb_table_text(&table, endpoint->found.adapter.firmware);
        rb_table_text(&table, endpoint->found.adapter.serial);
        add_switch(&table, document->judgement, rb_endpoint_port(cluster, i));
    }
    rb_document_table(document, NULL, &table);
}

static void add_pcie(rb_table *table, const rb_adapter_info *adapter)
{
    rb_label best = {""}, above = {""};
    if (rb_is_narrower_above(adapter))
        RB_SET(above.text, ", under %g x%u", adapter->upstream.gt_s, adapter->upstream.lanes);
    if (adapter->pcie_lanes < adapter->pcie_max_lanes ||
        adapter->pcie_gt_s < adapter->pcie_max_gt_s)
        RB_SET(best.text, " (of %g x%u)", adapter->pcie_max_gt_s, adapter->pcie_max_lanes);
    if (adapter->pcie_lanes)
        rb_table_add(table, "%g GT/s x%u%s%s", adapter->pcie_gt_s, adapter->pcie_lanes, best.text,
                     above.text);
    else
        rb_table_text(table, "");
}

void rb_describe_placement(const rb_document *document)
{
    const rb_cluster *cluster = &document->result->cluster;
    rb_table table = rb_table_new("rllrllrllrl", "rank|host|device|port|PCI|PCIe|port's node|CPUs|"
                                                 "core|buffers' node|locality");
    for (uint32_t i = 0; i < rb_endpoint_count(cluster); i++) {
        const rb_endpoint row = rb_endpoint_at(cluster, i), *endpoint = &row;
        const rb_placement *placement = &endpoint->placement;
        bool placed = endpoint->rank >= 0;
        add_identity(&table, endpoint);
        rb_table_text(&table, endpoint->found.port.pci);
        add_pcie(&table, &endpoint->found.adapter);
        add_index(&table, endpoint->found.port.numa_node, "unknown");
        rb_table_text(&table, placement->cpus);
        rb_table_text(&table, !placed ? "" : placement->own_core ? "own" : "shared");
        add_index(&table, placed ? placement->memory_node : -1, placed ? "unknown" : "");
        rb_table_text(&table, placed ? rb_locality_names[placement->locality] : "");
    }
    rb_document_table(document, NULL, &table);
    rb_describe_gpus(document);
}

static void add_name(rb_text *text, const rb_field *field)
{
    rb_text_add(text, "%s", text->length ? ", " : "Ran with ");
    for (const char *letter = field->name; *letter; letter++)
        rb_text_add(text, "%c", *letter == '_' ? ' ' : *letter);
}

static void add_range(rb_text *text, const rb_field *field, rb_setups used)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < used.count; i++) {
        least = RB_MIN(least, rb_field_integer(field, used.items[i]));
        most = RB_MAX(most, rb_field_integer(field, used.items[i]));
    }
    bool hex = field->offset == offsetof(rb_setup, pkey);
    if (!most)
        return;
    add_name(text, field);
    if (field->type == RB_FIELD_FLAG) {
        rb_text_add(text, "%s", least ? "" : " (in part)");
        return;
    }
    rb_text_add(text, hex ? " 0x%" PRIx64 : " %" PRIu64, least);
    if (most > least)
        rb_text_add(text, hex ? " to 0x%" PRIx64 : " to %" PRIu64, most);
}

/* In plain words, or NULL where the field's name and value are those. */
static const char *setup_words(const char *value)
{
    static const char *const words[][2] = {{"direct", "polling the message itself"},
                                           {"last byte", "polling its last byte"},
                                           {"whole message", "polling every word"},
                                           {"read behind", "arrival shown by a read"},
                                           {"receiver count", "arrival counted by the receiver"},
                                           {"immediate", "arrival shown by immediate data"},
                                           {"completion", "arrival shown by completions"},
                                           {"spin", "busy polling"},
                                           {"yield", "polling that yields the core"},
                                           {"events", "sleeping on events"}};
    for (size_t i = 0; i < RB_COUNT(words); i++)
        if (!strcmp(words[i][0], value))
            return words[i][1];
    return NULL;
}

static void add_choices(rb_text *text, const rb_field *field, rb_setups used)
{
    distinct choices = {0};
    for (size_t i = 0; i < used.count; i++) {
        const char *choice = (const char *)used.items[i] + field->offset;
        if (*choice)
            count_distinct(&choices, choice);
    }
    if (choices.count && setup_words(choices.names->text))
        rb_text_add(text, "%s", text->length ? "," : "Ran with");
    else if (choices.count)
        add_name(text, field);
    for (size_t i = 0; i < choices.count; i++) {
        const char *words = setup_words(choices.names[i].text);
        rb_text_add(text, " %s%s", i ? "or " : "", words ? words : choices.names[i].text);
    }
}

void rb_describe_setups(const rb_document *document, const rb_summary *steps, size_t count)
{
    rb_setups used = rb_used_setups(steps, count);
    rb_text text = {0};
    for (const rb_field *field = rb_setup_fields; field->name; field++) {
        if (field->type == RB_FIELD_CHARS)
            add_choices(&text, field, used);
        else if (used.other_size || field->offset != offsetof(rb_setup, size))
            add_range(&text, field, used);
    }
    if (text.length)
        rb_text_add(&text, ".");
    rb_document_paragraph(document, &text);
    free(used.items);
}
