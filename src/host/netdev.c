/* An Ethernet port's network interface: its rate, and the bond that it is in. */
#include "sysfs.h"

#include <ctype.h>

/* An uplink is "p0". Representors are "pf0vf1" or the like, and on old kernels a bare number. */
static bool is_representor(const char *netdev)
{
    char name[32];
    rb_sysfs_line(name, sizeof name, "%s/phys_port_name", netdev);
    return strstr(name, "pf") || strstr(name, "vf") || isdigit((unsigned char)*name);
}

bool rb_netdev_find(char netdev[PATH_MAX], const char *function, uint32_t number)
{
    RB_AUTO_GLOB all = rb_sysfs_glob("%s/net/*", function);
    for (size_t i = 0; i < all.gl_pathc; i++) {
        const char *path = all.gl_pathv[i];
        if (rb_sysfs_number(path, "dev_port", -1) == number - 1 && !is_representor(path)) {
            rb_format(netdev, PATH_MAX, "%s", path);
            return true;
        }
    }
    return false;
}

/* 0 if unknown, which the kernel gives as -1, signed or not. */
static double gbit_s_of(const char *netdev)
{
    double gbit_s = rb_sysfs_number(netdev, "speed", 0) / 1000;
    return gbit_s > 0 && gbit_s < 1e4 ? gbit_s : 0;
}

static void set_rate(rb_port_info *port, double gbit_s, uint32_t links)
{
    port->link_gbit_s = rb_figure(gbit_s);
    port->lanes = links;
    RB_SET(port->speed, "%.4gG", gbit_s / links);
}

/*
 * Where an adapter bonds its ports for RDMA too, one device is left to stand for them all. A member
 * on another adapter, or with a device of its own, carries none of this device's traffic.
 */
static bool carries_for(const char *member, const char *function)
{
    char other[PATH_MAX];
    if (!rb_sysfs_follow(other, member, "device") || !rb_pci_same_device(other, function))
        return false;
    RB_AUTO_GLOB devices = rb_sysfs_glob("%s/infiniband/*", other);
    return !strcmp(other, function) || !devices.gl_pathc;
}

static bool member_says(const char *member, const char *name, const char *word)
{
    char line[32];
    rb_sysfs_line(line, sizeof line, "%s/bonding_slave/%s", member, name);
    return !strcmp(line, word);
}

/* "layer3+4 1". Other policies, the default among them, hash all of a pair's QPs to one member. */
static bool spreads_a_pair(const char *netdev)
{
    char policy[32];
    rb_sysfs_line(policy, sizeof policy, "%s/master/bonding/xmit_hash_policy", netdev);
    return strstr(policy, "3+4");
}

static bool describe_bond(const char *function, const char *netdev, rb_port_info *port)
{
    char mode[32];
    if (!rb_sysfs_line(mode, sizeof mode, "%s/master/bonding/mode", netdev))
        return false;
    RB_AUTO_GLOB members = rb_sysfs_glob("%s/master/lower_*", netdev);
    RB_AUTO rb_text down = {0};
    uint32_t count = 0, carrying = 0;
    double gbit_s = 0;
    bool spreads = spreads_a_pair(netdev);
    for (size_t i = 0; i < members.gl_pathc; i++) {
        const char *member = members.gl_pathv[i];
        if (!carries_for(member, function))
            continue;
        count++;
        if (!member_says(member, "mii_status", "up")) {
            rb_text_add(&down, "%s%s", down.length ? ", " : "",
                        rb_last_name(member) + strlen("lower_"));
        } else if (member_says(member, "state", "active") && (spreads || !carrying)) {
            carrying++;
            gbit_s += gbit_s_of(member);
        }
    }
    if (count < 2)
        return false;
    port->bond_members = carrying;
    RB_SET(port->bond_down, "%s", down.length ? down.data : "");
    if (gbit_s > 0)
        set_rate(port, gbit_s, carrying);
    return true;
}

/* Verbs give an Ethernet rate as the nearest of InfiniBand's, on older kernels 100 Gb/s at most. */
void rb_netdev_describe(const char *device_path, rb_port_info *port)
{
    char function[PATH_MAX], netdev[PATH_MAX];
    if (!rb_sysfs_follow(function, device_path, "device") ||
        !rb_netdev_find(netdev, function, port->number) || describe_bond(function, netdev, port))
        return;
    double gbit_s = gbit_s_of(netdev);
    if (gbit_s > 0 && rb_figure(gbit_s) != port->link_gbit_s)
        set_rate(port, gbit_s, 1);
}

void rb_netdev_each(const char *device_path, uint32_t number,
                    void (*visit)(const char *netdev, void *context), void *context)
{
    char function[PATH_MAX], netdev[PATH_MAX], member[PATH_MAX];
    if (!rb_sysfs_follow(function, device_path, "device") ||
        !rb_netdev_find(netdev, function, number))
        return;
    visit(netdev, context);
    RB_AUTO_GLOB members = rb_sysfs_glob("%s/master/lower_*", netdev);
    RB_EACH (char *const, link, members.gl_pathv, members.gl_pathc)
        if (carries_for(*link, function) && realpath(*link, member) && strcmp(member, netdev) != 0)
            visit(member, context);
}
