/* A port's counters of errors and congestion: its own, its network interface's, and PCIe's. */
#include "sysfs.h"

/* Drivers name their counters freely, so the first row with a part of the name decides. */
rb_counter_kind rb_counter_kind_of(const char *name)
{
    static const struct {
        rb_counter_kind kind;
        const char *parts[16];
    } rows[] = {
        /* Closing a connection flushes its receives, which counts as failed completions. */
        {RB_COUNTS_TRAFFIC, {"deferred", "cqe_", "duration", "transition", "err_lane"}},
        {RB_COUNTS_BREAKDOWNS, {"link_down", "aer_dev_fatal", "aer_dev_nonfatal"}},
        {RB_COUNTS_PCIE_RETRIES, {"aer_dev_correctable", "pci_signal_integrity"}},
        {RB_COUNTS_DAMAGE,
         {"symbol_err", "port_rcv_errors", "link_integrity", "link_error", "crc", "fcs_err",
          "uncorrect", "jabber", "fragments_phy", "align_err", "illegal_bytes",
          "mac_local_faults"}},
        {RB_COUNTS_CONGESTION,
         {"xmit_wait", "cnp", "ecn", "pause", "pfc_ena_frames", "xoff", "discards_phy",
          "buf_discard", "cong_discard"}},
        {RB_COUNTS_LOSS,
         {"err", "discard", "drop", "retry", "retries", "retrans", "out_of_seq", "out_of_buffer",
          "timeout", "timedout", "duplicate_req"}},
    };
    char own[sizeof((rb_counter){0}).name];
    RB_SET(own, "%.*s", (int)strcspn(name, " "), name);
    for (size_t i = 0; i < RB_COUNT(rows); i++)
        for (const char *const *part = rows[i].parts; *part; part++)
            if (strcasestr(own, *part))
                return rows[i].kind;
    return RB_COUNTS_TRAFFIC;
}

bool rb_is_aer_counter(const char *name)
{
    return !strncmp(name, "aer_dev_", strlen("aer_dev_"));
}

/* InfiniBand's port counters stop at the top of their few bits. */
static bool is_full(const rb_counter *counter)
{
    static const struct {
        const char *name;
        uint64_t top;
    } narrow[] = {{"link_error_recovery", 0xff},         {"link_downed", 0xff},
                  {"port_xmit_constraint_errors", 0xff}, {"port_rcv_constraint_errors", 0xff},
                  {"local_link_integrity_errors", 0xf},  {"excessive_buffer_overrun_errors", 0xf}};
    for (size_t i = 0; i < RB_COUNT(narrow); i++)
        if (!strcmp(counter->name, narrow[i].name))
            return counter->value == narrow[i].top;
    return counter->value == 0xffff || counter->value == 0xffffffff;
}

typedef struct {
    rb_counter *items;
    size_t count;
} counter_list;

/* `owner` is NULL for the port's own. */
static rb_counter *add_counter(counter_list *list, const char *name, const char *owner,
                               uint64_t value)
{
    rb_counter *counter = RB_APPEND(list->items, list->count);
    *counter = (rb_counter){.value = value};
    RB_SET(counter->name, "%s%s%s", name, owner ? " of " : "", owner ? owner : "");
    return counter;
}

static bool read_count(const char *path, uint64_t *value)
{
    char line[32];
    return rb_sysfs_line(line, sizeof line, "%s", path) && rb_parse_count(line, value);
}

static void add_folder(counter_list *list, const char *device_path, uint32_t port, bool standard)
{
    RB_AUTO_GLOB files =
        rb_sysfs_glob("%s/ports/%u/%s/*", device_path, port, standard ? "counters" : "hw_counters");
    RB_EACH (char *const, path, files.gl_pathv, files.gl_pathc) {
        uint64_t value;
        if (rb_counter_kind_of(rb_last_name(*path)) == RB_COUNTS_TRAFFIC ||
            !read_count(*path, &value))
            continue;
        rb_counter *counter = add_counter(list, rb_last_name(*path), NULL, value);
        counter->full = standard && is_full(counter);
    }
}

/* Each file has a line for each kind of error, and last their sum: "TOTAL_ERR_COR 12". */
static void add_pcie_errors(counter_list *list, const char *function)
{
    RB_AUTO_GLOB files = rb_sysfs_glob("%s/aer_dev_*", function);
    RB_EACH (char *const, path, files.gl_pathv, files.gl_pathc) {
        FILE *file = fopen(*path, "r");
        if (!file)
            continue;
        for (char line[128]; fgets(line, sizeof line, file);)
            if (!strncmp(line, "TOTAL_ERR_", strlen("TOTAL_ERR_")))
                add_counter(list, rb_last_name(*path), rb_last_name(function),
                            strtoull(line + strcspn(line, " "), NULL, 10));
        fclose(file);
    }
}

static void add_statistic(const char *interface, const char *name, uint64_t value, void *list)
{
    rb_counter_kind kind = rb_counter_kind_of(name);
    /* Its drops are of the host's other traffic too, and sysfs has given rx_crc_errors. */
    if (kind != RB_COUNTS_TRAFFIC && kind != RB_COUNTS_LOSS && strcmp(name, "rx_crc_errors") != 0)
        add_counter(list, name, interface, value);
}

static void add_interface(const char *netdev, void *list)
{
    uint64_t value;
    char path[PATH_MAX];
    RB_SET(path, "%s/statistics/rx_crc_errors", netdev);
    if (read_count(path, &value))
        add_counter(list, rb_last_name(path), rb_last_name(netdev), value);
    rb_ethtool_statistics(rb_last_name(netdev), add_statistic, list);
}

size_t rb_sysfs_counters(const char *device_path, uint32_t port, rb_counter **counters)
{
    counter_list list = {0};
    char function[PATH_MAX];
    add_folder(&list, device_path, port, true);
    add_folder(&list, device_path, port, false);
    rb_netdev_each(device_path, port, add_interface, &list);
    for (bool more = rb_pci_physical(function, device_path); more; more = rb_pci_go_up(function))
        add_pcie_errors(&list, function);
    *counters = list.items;
    return list.count;
}
