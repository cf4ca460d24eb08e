/* The fields of each kind of record, as the result file and the JSON summary name them. */
#include "rdmabench/result.h"

_Static_assert(sizeof(rb_kind) == sizeof(uint32_t), "enumerations are read as 32 bits");

#define AT(key, member, kind)                                                                 \
    .name = (key), .offset = offsetof(RECORD, member), .size = sizeof(((RECORD *)0)->member), \
    .type = RB_FIELD_##kind
#define OWN(member, kind) AT(#member, member, kind)
#define PORT(member, kind) AT(#member, found.port.member, kind)
#define GPU(key, member, kind) AT("gpu_" key, found.port.gpu.member, kind)
#define ADAPTER(member, kind) AT(#member, found.adapter.member, kind)

#define RECORD rb_result
const rb_field rb_run_fields[] = {
    {OWN(version, CHARS)},
    {OWN(mpi_version, CHARS)},
    {OWN(clock, CHARS)},
    {OWN(command, STRING)},
    {OWN(started_ms, COUNT)},
    {OWN(acceptance, FLAG), .required = true},
    {OWN(pattern, NAME), .required = true, .names = rb_pattern_names},
    {AT("rank_count", cluster.rank_count, COUNT), .required = true},
    {0},
};

const rb_field rb_end_fields[] = {
    {OWN(ending, NAME), .required = true, .names = rb_ending_names},
    {OWN(ended_ms, COUNT)},
    {OWN(stop_reason, CHARS)},
    {AT("sweep_cells", sweep_cells_at_end, COUNT)},
    {0},
};
#undef RECORD

#define RECORD rb_setting
const rb_field rb_setting_fields[] = {
    {OWN(name, STRING), .required = true},
    {OWN(value, STRING)},
    {0},
};
#undef RECORD

#define RECORD rb_input
const rb_field rb_input_fields[] = {
    {OWN(origin, STRING)},
    {OWN(text, STRING), .required = true},
    {0},
};
#undef RECORD

#define RECORD rb_endpoint
const rb_field rb_endpoint_fields[] = {
    {OWN(rank, INDEX)},
    {OWN(host, CHARS), .required = true},
    {PORT(device, CHARS), .required = true},
    {AT("port", found.port.number, COUNT), .required = true},
    {OWN(host_index, COUNT), .required = true},
    {OWN(machine, COUNT)},
    {OWN(machine_cores, COUNT)},
    {AT("speaker", first_on_port, COUNT), .required = true},
    {OWN(rail, COUNT)},
    {PORT(fabric, NAME), .names = rb_fabric_names},
    {PORT(software, FLAG)},
    {PORT(active, FLAG), .required = true},
    {PORT(state, CHARS)},
    {PORT(guid, GUID)},
    {AT("adapter", found.adapter.id, GUID)},
    {PORT(lid, COUNT)},
    {PORT(gid, CHARS)},
    {PORT(gid_index, INDEX)},
    {PORT(gid_kind, CHARS)},
    {AT("mtu_bytes", found.port.mtu, COUNT)},
    {PORT(lanes, COUNT)},
    {PORT(speed, CHARS)},
    {PORT(link_gbit_s, FLOAT)},
    {ADAPTER(firmware, CHARS)},
    {ADAPTER(board, CHARS)},
    {ADAPTER(vendor_id, COUNT)},
    {ADAPTER(part_id, COUNT)},
    {PORT(pci, CHARS)},
    {ADAPTER(pcie_gt_s, FLOAT)},
    {ADAPTER(pcie_max_gt_s, FLOAT)},
    {ADAPTER(pcie_lanes, COUNT)},
    {ADAPTER(pcie_max_lanes, COUNT)},
    {PORT(numa_node, INDEX)},
    {AT("cpus", placement.cpus, CHARS)},
    {AT("own_core", placement.own_core, FLAG)},
    {AT("memory_node", placement.memory_node, INDEX)},
    {AT("locality", placement.locality, NAME), .names = rb_locality_names},
    {OWN(network, COUNT)},
    {OWN(node_name, CHARS)},
    {PORT(open_error, CHARS)},
    {PORT(management, FLAG)},
    {PORT(unsupported, FLAG)},
    {PORT(virtual_function, FLAG)},
    {PORT(physical_port, GUID)},
    {PORT(no_address, FLAG)},
    {PORT(bond_members, COUNT)},
    {PORT(bond_down, CHARS)},
    {AT("traffic_class", found.port.roce.traffic_class, COUNT)},
    {AT("traffic_class_source", found.port.roce.source, CHARS)},
    {AT("priority", found.port.roce.priority, INDEX)},
    {AT("pfc", found.port.roce.pfc, NAME), .names = rb_pfc_names},
    {ADAPTER(driver, CHARS)},
    {ADAPTER(serial, CHARS)},
    {AT("upstream_pci", found.adapter.upstream.pci, CHARS)},
    {AT("upstream_gt_s", found.adapter.upstream.gt_s, FLOAT)},
    {AT("upstream_max_gt_s", found.adapter.upstream.max_gt_s, FLOAT)},
    {AT("upstream_lanes", found.adapter.upstream.lanes, COUNT)},
    {AT("upstream_max_lanes", found.adapter.upstream.max_lanes, COUNT)},
    {AT("pcie_path_known", found.adapter.path_known, FLAG)},
    {PORT(host_gpus, COUNT)},
    {PORT(data_direct, CHARS)},
    {GPU("pci", pci, CHARS)},
    {GPU("number", number, COUNT)},
    {GPU("error", error, CHARS)},
    {GPU("registration", registration, NAME), .names = rb_registration_names},
    {GPU("way", way, NAME), .names = rb_pci_way_names},
    {GPU("link_pci", link.pci, CHARS)},
    {GPU("link_gt_s", link.gt_s, FLOAT)},
    {GPU("link_max_gt_s", link.max_gt_s, FLOAT)},
    {GPU("link_lanes", link.lanes, COUNT)},
    {GPU("link_max_lanes", link.max_lanes, COUNT)},
    {GPU("acs", acs, CHARS)},
    {GPU("iommu", iommu, NAME), .names = rb_iommu_names},
    {GPU("nearer", nearer, CHARS)},
    {GPU("restricted", restricted, FLAG)},
    {GPU("listed", listed, COUNT)},
    {0},
};

const rb_field rb_placement_fields[] = {
    {OWN(machine_cores, COUNT)},
    {AT("cpus", placement.cpus, CHARS)},
    {AT("own_core", placement.own_core, FLAG)},
    {AT("memory_node", placement.memory_node, INDEX)},
    {AT("locality", placement.locality, NAME), .names = rb_locality_names},
    {0},
};
#undef RECORD

#define RECORD rb_step
const rb_field rb_step_fields[] = {
    {OWN(test, CHARS), .required = true},
    {OWN(kind, NAME), .required = true, .names = rb_kind_names},
    {OWN(role, NAME), .names = rb_role_names},
    {OWN(transport, NAME), .names = rb_transport_names},
    {AT("size_bytes", size, COUNT), .required = true},
    {OWN(bidirectional, FLAG)},
    {OWN(from_dst, FLAG)},
    {OWN(half_round_trip, FLAG)},
    {AT("gpu_memory", gpu, FLAG)},
    {AT("swept_qps", qps, COUNT)},
    {0},
};
#undef RECORD

#define RECORD rb_round
const rb_field rb_round_fields[] = {
    {OWN(step, COUNT), .required = true},
    {OWN(phase, NAME), .required = true, .names = rb_phase_names},
    {OWN(pass, COUNT)},
    {OWN(plan_round, COUNT)},
    {OWN(concurrent_pairs, COUNT)},
    {OWN(time_ms, COUNT)},
    {0},
};
#undef RECORD

#define RECORD rb_setup
const rb_field rb_setup_fields[] = {
    {AT("size_bytes", size, COUNT), .required = true},
    {AT("mtu_bytes", mtu, COUNT)},
    {OWN(qps, COUNT)},
    {OWN(tx_depth, COUNT)},
    {OWN(rx_depth, COUNT)},
    {OWN(post_list, COUNT)},
    {OWN(signal_every, COUNT)},
    {AT("inline_bytes", inline_size, COUNT)},
    {OWN(outstanding_reads, COUNT)},
    {OWN(service_level, COUNT)},
    {OWN(traffic_class, COUNT)},
    {OWN(pkey, COUNT)},
    {OWN(method, CHARS)},
    {OWN(addressing, CHARS)},
    {OWN(wait, CHARS)},
    {OWN(new_post_api, FLAG)},
    {OWN(extended_cq, FLAG)},
    {OWN(srq, FLAG)},
    {OWN(relaxed_ordering, FLAG)},
    {OWN(huge_pages, FLAG)},
    {OWN(verified, FLAG)},
    {0},
};
#undef RECORD

#define RECORD rb_note
const rb_field rb_note_fields[] = {
    {OWN(kind, NAME), .required = true, .names = rb_note_names},
    {OWN(endpoint, INDEX)},
    {OWN(time_ms, COUNT)},
    {OWN(name, CHARS)},
    {OWN(value, COUNT)},
    {OWN(text, STRING)},
    {OWN(peer, INDEX)},
    {0},
};
#undef RECORD

#define RECORD rb_path_reading
const rb_field rb_path_fields[] = {
    {OWN(step, COUNT), .required = true},
    {OWN(src, COUNT), .required = true},
    {OWN(dst, COUNT), .required = true},
    {OWN(label_index, COUNT), .required = true},
    {OWN(flow_label, COUNT)},
    {OWN(udp_port, COUNT)},
    {OWN(concurrent_pairs, COUNT)},
    {OWN(status, NAME), .required = true, .names = rb_status_names},
    {OWN(samples, COUNT)},
    {OWN(time_ms, COUNT)},
    {OWN(gbit_s, FLOAT)},
    {OWN(routers, CHARS)},
    {0},
};
#undef RECORD

#define RECORD rb_train_reading
const rb_field rb_train_fields[] = {
    {OWN(src, COUNT), .required = true},
    {OWN(dst, COUNT), .required = true},
    {OWN(udp_port, COUNT)},
    {OWN(ttl, COUNT)},
    {OWN(probes, COUNT)},
    {OWN(answered, COUNT)},
    {OWN(train_ms, FLOAT)},
    {0},
};
#undef RECORD

#define RECORD rb_cell
const rb_field rb_figure_fields[] = {
    {OWN(min_us, FLOAT)},
    {OWN(median_us, FLOAT)},
    {OWN(mean_us, FLOAT)},
    {OWN(p99_us, FLOAT)},
    {OWN(p999_us, FLOAT)},
    {OWN(max_us, FLOAT)},
    {OWN(stdev_us, FLOAT)},
    {OWN(gbit_s, FLOAT)},
    {OWN(worst_gbit_s, FLOAT)},
    {OWN(interval_pct, FLOAT)},
    {OWN(lost_pct, FLOAT)},
    {OWN(off_cpu_pct, FLOAT)},
    {0},
};
#undef RECORD

uint64_t rb_field_integer(const rb_field *field, const void *record)
{
    const void *member = (const char *)record + field->offset;
    if (field->type == RB_FIELD_FLAG)
        return *(const bool *)member;
    return field->size == sizeof(uint64_t) ? *(const uint64_t *)member : *(const uint32_t *)member;
}

static void emit_field(rb_emitter *json, const rb_field *field, const void *record)
{
    const void *member = (const char *)record + field->offset;

    switch (field->type) {
    case RB_FIELD_CHARS:
        rb_emit_text(json, field->name, member);
        break;
    case RB_FIELD_STRING:
        rb_emit_text(json, field->name, *(char *const *)member);
        break;
    case RB_FIELD_FLAG:
        rb_emit_flag(json, field->name, *(const bool *)member);
        break;
    case RB_FIELD_COUNT:
        rb_emit_count(json, field->name, rb_field_integer(field, record));
        break;
    case RB_FIELD_INDEX:
        rb_emit_index(json, field->name, (uint32_t)rb_field_integer(field, record));
        break;
    case RB_FIELD_GUID:
        rb_emit_text(json, field->name,
                     rb_label_of("0x%016" PRIx64, rb_field_integer(field, record)).text);
        break;
    case RB_FIELD_FLOAT:
        rb_emit_float(json, field->name, *(const float *)member);
        break;
    case RB_FIELD_NAME:
        rb_emit_text(json, field->name, field->names[rb_field_integer(field, record)]);
        break;
    }
}

void rb_emit_fields(rb_emitter *json, const rb_field *fields, const void *record)
{
    for (; fields->name; fields++)
        emit_field(json, fields, record);
}

void rb_emit_record(rb_emitter *json, const char *key, const rb_field *fields, const void *record)
{
    rb_emit_open(json, key, '{');
    rb_emit_fields(json, fields, record);
    rb_emit_close(json, '}');
}

void rb_emit_records(rb_emitter *json, const char *key, const rb_field *fields, const void *records,
                     size_t count, size_t size)
{
    rb_emit_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        rb_emit_record(json, NULL, fields, (const char *)records + i * size);
    rb_emit_close(json, ']');
}
