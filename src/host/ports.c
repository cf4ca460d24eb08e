/* Puts together what sysfs says of a port, and tells which ports are on one cable. */
#include "sysfs.h"

const char *const rb_fabric_names[] = {"InfiniBand", "RoCE", "iWARP", NULL};

static uint64_t id_of(const char *name, const char *detail, uint32_t number)
{
    char text[160];
    RB_SET(text, "%s %s %u", name, detail, number);
    uint64_t id = 0xcbf29ce484222325; /* FNV-1a */
    for (const char *c = text; *c; c++)
        id = (id ^ (unsigned char)*c) * 0x100000001b3;
    return id | 1;
}

/*
 * A system image GUID alone tells nothing: an adapter's ports share it, and under hfi1 a host's do.
 * Which of its cables a function is on shows in phys_port_name. InfiniBand has none, but mlx5
 * numbers its functions by cable, unless a hypervisor has renumbered them.
 */
static uint64_t cable_of(const char *function, const rb_found_port *found)
{
    const rb_port_info *port = &found->port;
    char netdev[PATH_MAX], cable[32] = "", image[32] = "";
    RB_AUTO_GLOB images = rb_sysfs_glob("%s/infiniband/*/sys_image_guid", function);
    if (images.gl_pathc)
        rb_sysfs_line(image, sizeof image, "%s", images.gl_pathv[0]);
    if (port->fabric != RB_INFINIBAND && rb_netdev_find(netdev, function, port->number))
        rb_sysfs_line(cable, sizeof cable, "%s/phys_port_name", netdev);
    else if (port->fabric == RB_INFINIBAND && !strcmp(found->adapter.driver, "mlx5_core") &&
             rb_pci_path_is_real(function))
        RB_SET(cable, "p%s", strrchr(function, '.') + 1);
    bool told = *cable && image[strspn(image, "0:")];
    return id_of(told ? image : rb_last_name(function), told ? cable : "", port->number);
}

void rb_sysfs_describe(const char *device_path, rb_found_port *found)
{
    rb_port_info *port = &found->port;
    rb_sysfs_line(found->adapter.board, sizeof found->adapter.board, "%s/board_id", device_path);
    port->numa_node = port->roce.priority = -1;
    port->physical_port = id_of(port->device, "", port->number);
    char function[PATH_MAX];
    if (port->software || !rb_pci_describe(device_path, found))
        return;
    if (port->fabric != RB_INFINIBAND)
        rb_netdev_describe(device_path, port);
    if (rb_pci_physical(function, device_path))
        port->physical_port = cable_of(function, found);
}

int rb_port_order(const void *left, const void *right)
{
    const rb_port_info *a = left, *b = right;
    int order = !*a->pci - !*b->pci;
    order = order ? order : strcmp(a->pci, b->pci);
    order = order ? order : strverscmp(a->device, b->device);
    return order ? order : (int)a->number - (int)b->number;
}
