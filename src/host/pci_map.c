/* Where PCI functions lie to each other: by sysfs or, in a virtual machine, by NCCL's topology
 * file. */
#include "sysfs.h"

#include <unistd.h>

enum {
    THROUGH_ROOT = 100, /* beyond any count of bridges */
    THROUGH_NODE,
    THROUGH_OTHER_NODE
};

bool rb_pci_address(const char *text, char address[16])
{
    uint64_t parts[4] = {0};
    const char *at = text;
    const char *first = strchr(text, ':');
    for (size_t i = !first || first == strrchr(text, ':'); at && i < 4; i++) {
        at = rb_skip_count(at, 16, &parts[i]);
        at = at && *at == "::."[i] ? at + 1 : NULL;
    }
    rb_format(address, 16, "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".%" PRIx64, parts[0], parts[1],
              parts[2], parts[3]);
    return at && parts[0] <= 0xfffffff && parts[1] <= 0xff && parts[2] <= 0x1f && parts[3] <= 7;
}

/*
 * By class and vendor, so that one without a driver counts. AMD's VGA devices are no accelerators.
 */
static bool is_gpu(const char *function)
{
    unsigned vendor = (unsigned)rb_sysfs_number(function, "vendor", 0);
    if (vendor != 0x10de && vendor != 0x1002)
        return false;
    unsigned class = (unsigned)rb_sysfs_number(function, "class", 0) >> 8;
    return class == 0x0302 ||
           (vendor == 0x10de ? class == 0x0300 : class == 0x0380 || class == 0x1200);
}

void rb_pci_map_open(rb_pci_map *map, const char *sysfs)
{
    *map = (rb_pci_map){.sysfs = rb_strdup(sysfs)};
    RB_AUTO_GLOB functions = rb_sysfs_glob("%s/bus/pci/devices/*", sysfs);
    RB_EACH (char *const, function, functions.gl_pathv, functions.gl_pathc)
        if (is_gpu(*function))
            *RB_APPEND(map->gpus.items, map->gpus.count) = rb_strdup(rb_last_name(*function));
}

void rb_pci_map_close(rb_pci_map *map)
{
    free(map->sysfs);
    rb_strings_free(&map->gpus);
    rb_strings_free(&map->declared);
}

bool rb_pci_locate(const rb_pci_map *map, const char *address, char function[PATH_MAX])
{
    char link[64];
    RB_SET(link, "bus/pci/devices/%s", address);
    return *address && rb_sysfs_follow(function, map->sysfs, link);
}

static const char *find_declared(const rb_pci_map *map, const char *address)
{
    RB_EACH (char *const, path, map->declared.items, map->declared.count)
        if (!strcmp(rb_last_name(*path), address))
            return *path;
    return NULL;
}

size_t rb_pci_common_length(const char *a, const char *b)
{
    size_t length = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        length = a[i] == '/' ? i : length;
    return length;
}

static uint32_t depth_of(const char *path)
{
    uint32_t depth = 0;
    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

/* The bridges between two paths that meet at one, or RB_NONE. */
static uint32_t count_bridges(const char *a, const char *b)
{
    char common[PATH_MAX];
    size_t length = rb_pci_common_length(a, b);
    RB_SET(common, "%.*s/", (int)length, a);
    return rb_pci_go_up(common)
               ? RB_MIN(depth_of(a + length) + depth_of(b + length), THROUGH_ROOT - 1U)
               : RB_NONE;
}

uint8_t rb_pci_distance(const rb_pci_map *map, const char *a, const char *b)
{
    const char *said[] = {find_declared(map, a), find_declared(map, b)};
    if (said[0] && said[1])
        return (uint8_t)RB_MIN(count_bridges(said[0], said[1]),
                               rb_pci_common_length(said[0], said[1]) ? THROUGH_NODE
                                                                      : THROUGH_OTHER_NODE);
    char from[PATH_MAX], to[PATH_MAX];
    if (!rb_pci_locate(map, a, from) || !rb_pci_locate(map, b, to))
        return UINT8_MAX;
    if (count_bridges(from, to) != RB_NONE)
        return (uint8_t)count_bridges(from, to);
    double nodes[] = {rb_sysfs_number(from, "numa_node", -1), rb_sysfs_number(to, "numa_node", -1)};
    if (nodes[0] >= 0 && nodes[1] >= 0 && nodes[0] != nodes[1])
        return THROUGH_OTHER_NODE;
    const char *parting = from + rb_pci_common_length(from, to), *root = strstr(from, "/pci");
    return root && root < parting ? THROUGH_ROOT : THROUGH_NODE;
}

rb_pci_way rb_pci_way_between(const rb_pci_map *map, const char *a, const char *b)
{
    char function[PATH_MAX];
    uint8_t distance = rb_pci_distance(map, a, b);
    if (distance < THROUGH_ROOT || distance == THROUGH_OTHER_NODE)
        return distance < THROUGH_ROOT ? RB_VIA_SWITCH : RB_VIA_OTHER_NODE;
    bool known = (find_declared(map, a) && find_declared(map, b)) ||
                 (rb_pci_locate(map, b, function) && rb_pci_path_is_real(function));
    return known && distance != UINT8_MAX ? RB_VIA_PROCESSOR : RB_WAY_UNKNOWN;
}
