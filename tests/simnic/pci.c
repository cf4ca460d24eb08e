/* The PCI bridges in a host's /sys, and the places of functions below them. */
#include "simfab.h"

#include <stdlib.h>

void pci_write_link(const struct folder *function, struct pcie_link link)
{
    static const char *const speeds[] = {"Unknown",       "2.5 GT/s PCIe",  "5.0 GT/s PCIe",
                                         "8.0 GT/s PCIe", "16.0 GT/s PCIe", "32.0 GT/s PCIe",
                                         "64.0 GT/s PCIe"};

    put(function, "current_link_speed", "%s", speeds[link.gen]);
    put(function, "max_link_speed", "%s", speeds[link.max_gen]);
    put(function, "current_link_width", "%d", link.width);
    put(function, "max_link_width", "%d", link.max_width);
}

void pci_write_errors(const struct folder *function)
{
    put(function, "aer_dev_correctable", "RxErr 0\nBadTLP 0\nTOTAL_ERR_COR 0");
    put(function, "aer_dev_nonfatal", "DLP 0\nCmpltTO 0\nTOTAL_ERR_NONFATAL 0");
    put(function, "aer_dev_fatal", "DLP 0\nCmpltTO 0\nTOTAL_ERR_FATAL 0");
}

static struct folder write_bridge(const struct pci_place *place, const struct folder *above,
                                  unsigned bus, unsigned slot, struct pcie_link link)
{
    struct folder bridge =
        folder_at("%s/%.4s:%02x:%02x.%u", above->path, place->pci, bus & 0xff, slot / 8, slot % 8);

    put(&bridge, "vendor", place->bridges == BRIDGES_EMULATED ? "0x1b36" : "0x1000");
    put(&bridge, "device", place->bridges == BRIDGES_EMULATED ? "0x000c" : "0xc030");
    pci_write_link(&bridge, link);
    pci_write_errors(&bridge);
    return bridge;
}

/* Its extended capabilities are AER, then ACS. */
static void write_config(const struct folder *bridge, bool redirects)
{
    const unsigned char config[4096] = {[0x100] = 0x01, 0, 0x81, 0x14, [0x148] = 0x0d,      0,
                                        0x01,           0, 0x5f, 0,    redirects ? 0x1d : 0};

    put_bytes(bridge, "config", config, sizeof(config));
}

struct folder pci_write_path(const struct pci_place *place)
{
    unsigned bus = (unsigned)strtoul(place->pci + 5, NULL, 16);
    unsigned hub = place->pcie_switch ? 0x70 + (unsigned)place->pcie_switch : bus;
    struct folder at = folder_at("hosts.sys/%s/devices/pci%.4s:00", place->host, place->pci);
    struct pcie_link upstream = place->upstream;

    if (place->bridges == BRIDGES_NONE)
        return at;
    if (place->pcie_switch && !upstream.gen)
        upstream = (struct pcie_link){5, 16, 5, 16};
    at = write_bridge(place, &at, 0, hub, upstream.gen ? upstream : place->link);
    if (!upstream.gen)
        return at;
    at = write_bridge(place, &at, hub + 0x80, 0, upstream);
    at = write_bridge(place, &at, hub + 0xc0, place->pcie_switch ? bus : 0, place->link);
    if (place->pcie_switch)
        write_config(&at, place->acs);
    return at;
}

void pci_list(const char *host, const char *pci, const struct folder *function)
{
    struct folder devices = folder_at("hosts.sys/%s/bus/pci/devices", host);

    put_link(&devices, pci, function);
}

struct folder pci_write_function(const struct pci_place *place)
{
    struct folder function = folder_at("%s/%s", pci_write_path(place).path, place->pci);

    pci_list(place->host, place->pci, &function);
    return function;
}
