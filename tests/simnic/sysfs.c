/* The tree that stands in for /sys/class/infiniband: sys/HOST:simN under the current directory. */
#include "simfab.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const counters[] = {
    "counters/symbol_error",
    "counters/link_downed",
    "counters/link_error_recovery",
    "counters/port_rcv_errors",
    "counters/port_rcv_remote_physical_errors",
    "counters/port_xmit_discards",
    "counters/local_link_integrity_errors",
    "counters/excessive_buffer_overrun_errors",
    "counters/port_xmit_wait",
    "hw_counters/local_ack_timeout_err",
    "hw_counters/packet_seq_err",
    "hw_counters/out_of_sequence",
    "hw_counters/rnr_nak_retry_err",
};

static struct {
    const struct port *port;
    char name[NAME_SIZE], value[32];
} presets[MAX_PORTS];
static size_t preset_count;

void sysfs_preset(const struct port *port, struct setting setting)
{
    if (preset_count == COUNT(presets))
        refuse("more than %zu preset counters", COUNT(presets));
    if (strstr(setting.key, ".."))
        refuse("'%s' is not a counter", setting.key);
    presets[preset_count].port = port;
    copy_text(presets[preset_count].name, sizeof(presets[0].name), setting.key);
    copy_text(presets[preset_count++].value, sizeof(presets[0].value), setting.value);
}

static FILE *create(char *path)
{
    FILE *file = fopen(path, "w");

    for (char *slash = path; !file && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    if (!file && !(file = fopen(path, "w")))
        refuse("cannot write %s: %s", path, strerror(errno));
    return file;
}

__attribute__((format(printf, 4, 5))) static void put(const struct port *port, const char *folder,
                                                      const char *name, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    snprintf(path, sizeof(path), "sys/%s/%s/%s", port->name, folder, name);
    FILE *file = create(path);
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    if (fputc('\n', file) == EOF || fclose(file) != 0)
        refuse("cannot write %s: %s", path, strerror(errno));
}

static void write_pci(const struct port *port)
{
    static const char *const speeds[] = {"", "2.5", "5.0", "8.0", "16.0", "32.0"};
    char path[PATH_MAX];

    put(port, port->pci, "current_link_speed", "%s GT/s PCIe", speeds[port->pcie_gen]);
    put(port, port->pci, "max_link_speed", "%s GT/s PCIe", speeds[port->pcie_max_gen]);
    put(port, port->pci, "current_link_width", "%d", port->pcie_width);
    put(port, port->pci, "max_link_width", "%d", port->pcie_max_width);
    put(port, port->pci, "numa_node", "%d", port->numa);
    snprintf(path, sizeof(path), "sys/%s/device", port->name);
    if (symlink(port->pci, path) != 0)
        refuse("cannot link %s: %s", path, strerror(errno));
}

void sysfs_write(void)
{
    char path[PATH_MAX];

    for (int i = 0; i < fabric->port_count; i++) {
        const struct port *port = &fabric->ports[i];

        put(port, ".", "board_id", "%s", port->board);
        if (port->pcie)
            write_pci(port);
        for (size_t c = 0; port->counters && c < COUNT(counters); c++)
            put(port, "ports/1", counters[c], "0");
    }
    for (size_t i = 0; i < preset_count; i++) {
        put(presets[i].port, "ports/1", presets[i].name, "%s", presets[i].value);
        snprintf(path, sizeof(path), "sys/%s/ports/1/%s", presets[i].port->name, presets[i].name);
        if (strcmp(presets[i].value, "absent") == 0)
            unlink(path);
    }
}
