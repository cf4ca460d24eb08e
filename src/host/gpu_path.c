/* What lies between an adapter and a GPU: the narrowest link, ACS and the IOMMU. */
#include "sysfs.h"

#include <endian.h>

const char *const rb_pci_way_names[] = {"unknown", "switch", "processor", "other node", NULL};
const char *const rb_registration_names[] = {"none", "data direct", "dma-buf", "peer memory", NULL};
const char *const rb_iommu_names[] = {"unknown", "off", "in passthrough", "translating", NULL};

enum {
    CONFIG_BYTES = 4096,
    FIRST_EXTENDED = 0x100,
    ACS_CAPABILITY = 0x000d,
    ACS_REDIRECTS = 0x04 | 0x08 | 0x20 /* requests, completions, egress control */
};

typedef enum {
    ACS_OFF,
    ACS_UNKNOWN,
    ACS_ON
} acs_state;

/* Only root may read beyond the first 64 bytes of a function's configuration space. */
static acs_state read_acs(const char *bridge)
{
    uint32_t config[CONFIG_BYTES / 4];
    char path[PATH_MAX];
    RB_SET(path, "%s/config", bridge);
    FILE *file = fopen(path, "re");
    size_t count = file ? fread(config, sizeof *config, RB_COUNT(config), file) : 0;
    if (file)
        fclose(file);
    if (count < RB_COUNT(config))
        return ACS_UNKNOWN;
    for (size_t at = FIRST_EXTENDED / 4;
         count-- && at >= FIRST_EXTENDED / 4 && at + 1 < RB_COUNT(config);) {
        uint32_t header = le32toh(config[at]);
        if ((header & 0xffff) == ACS_CAPABILITY)
            return le32toh(config[at + 1]) >> 16 & ACS_REDIRECTS ? ACS_ON : ACS_OFF;
        at = header >> 22;
    }
    return ACS_OFF;
}

static rb_iommu read_iommu(const char *function)
{
    char group[PATH_MAX], type[32];
    if (!rb_sysfs_follow(group, function, "iommu_group"))
        return RB_IOMMU_OFF;
    rb_sysfs_line(type, sizeof type, "%s/type", group);
    return !strcmp(type, "identity")  ? RB_IOMMU_PASSES
           : !strncmp(type, "DMA", 3) ? RB_IOMMU_TRANSLATES
                                      : RB_IOMMU_UNKNOWN;
}

static void weigh_link(rb_pci_link link, rb_pci_link *narrowest)
{
    /* A GPU that the processor reaches by a link of another kind keeps one lane, for control. */
    if (link.max_lanes < 2 || !link.lanes || !(link.max_gt_s > 0))
        return;

    if (!narrowest->lanes || rb_awake_gt_s(&link) * (float)link.lanes <
                                 rb_awake_gt_s(narrowest) * (float)narrowest->lanes)
        *narrowest = link;
}

/* From a function up to where the two paths meet. */
static acs_state climb(const char *function, size_t common, rb_gpu_info *gpu)
{
    char path[PATH_MAX];
    bool real = rb_pci_path_is_real(function);
    acs_state worst = real ? ACS_OFF : ACS_UNKNOWN;
    RB_SET(path, "%s", function);
    for (bool more = true; more && strlen(path) > common; more = real && rb_pci_go_up(path)) {
        rb_pci_link link = rb_pci_link_at(path);
        if (!real || !rb_pci_go_up(path)) {
            weigh_link(link, &gpu->link);
            break;
        }
        rb_pci_link upper = rb_pci_link_at(path);
        link.max_gt_s = upper.max_gt_s > 0 ? fminf(link.max_gt_s, upper.max_gt_s) : link.max_gt_s;
        link.max_lanes = upper.max_lanes ? RB_MIN(link.max_lanes, upper.max_lanes) : link.max_lanes;
        weigh_link(link, &gpu->link);
        acs_state acs = gpu->way == RB_VIA_SWITCH ? read_acs(path) : ACS_UNKNOWN;
        if (acs == ACS_ON && !*gpu->acs)
            RB_SET(gpu->acs, "%s", upper.pci);
        worst = RB_MAX(worst, acs);
    }
    return worst;
}

static void find_nearer(const rb_pci_map *map, const char *adapter, rb_gpu_info *gpu)
{
    uint8_t least = rb_pci_distance(map, adapter, gpu->pci);
    RB_EACH (char *const, other, map->gpus.items, map->gpus.count) {
        uint8_t distance = rb_pci_distance(map, adapter, *other);
        if (distance < least && rb_pci_way_between(map, adapter, *other) != gpu->way) {
            RB_SET(gpu->nearer, "%s", *other);
            least = distance;
        }
    }
}

void rb_gpu_describe_path(const rb_pci_map *map, rb_port_info *port)
{
    rb_gpu_info *gpu = &port->gpu;
    const char *adapter = gpu->registration == RB_BY_DATA_DIRECT ? port->data_direct : port->pci;
    char from[PATH_MAX], to[PATH_MAX];
    gpu->way = rb_pci_way_between(map, adapter, gpu->pci);
    find_nearer(map, adapter, gpu);
    if (!rb_pci_locate(map, adapter, from) || !rb_pci_locate(map, gpu->pci, to))
        return;
    size_t common = rb_pci_common_length(from, to);
    acs_state at_gpu = climb(to, common, gpu), at_adapter = climb(from, common, gpu);
    if (at_gpu == ACS_OFF && at_adapter == ACS_OFF)
        RB_SET(gpu->acs, "off");
    gpu->iommu = read_iommu(from);
}
