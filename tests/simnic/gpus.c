/* The GPUs of a description, and the list of them that the stand-ins in tests/gpu read. */
#include "simfab.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct field fields[] = {
    FIELD(gpu, "vendor", amd, BOOL, "nvidia=0 amd=1"),
    FIELD(gpu, "state", state, CHOICE, "ok=0 broken=1 garbles=2 busy=3 stuck=4 lost=5 unlisted=6"),
    FIELD(gpu, "numa", numa, INT, NULL),
    FIELD(gpu, "pcie_switch", pcie_switch, INT, NULL),
    FIELD(gpu, "pcie_gen", link.gen, CHOICE, GENERATIONS),
    FIELD(gpu, "pcie_width", link.width, INT, NULL),
    FIELD(gpu, "bridges", bridges, CHOICE, BRIDGE_KINDS),
    FIELD(gpu, "acs", acs, BOOL, NULL),
    FIELD(gpu, "dmabuf", dmabuf, BOOL, NULL),
    FIELD(gpu, "peermem", peermem, BOOL, NULL),
};

static void set(struct gpu *gpu, struct setting setting)
{
    struct setting rate = {"rate", setting.value};
    bool both = strcasecmp(setting.key, "rate") == 0, far = !strcasecmp(setting.key, "far_rate");
    bool in = both || far || strcasecmp(setting.key, "in_rate") == 0;
    bool out = both || far || strcasecmp(setting.key, "out_rate") == 0;

    if (in)
        set_lane(far ? gpu->far_lanes : gpu->lanes, rate);
    if (out)
        set_lane((far ? gpu->far_lanes : gpu->lanes) + 1, rate);
    if (!in && !out && !set_field(gpu, fields, COUNT(fields), setting))
        refuse("a GPU has no setting '%s'", setting.key);
}

static struct gpu *add(const char *host, const char *pci)
{
    if (fabric->gpu_count == MAX_GPUS)
        refuse("more than %d GPUs", MAX_GPUS);
    if (strlen(pci) != PCI_FUNCTION_AT + 1)
        refuse("'%s' is not a PCI address such as 0000:30:00.0", pci);
    struct gpu *gpu = &fabric->gpus[fabric->gpu_count++];
    *gpu = (struct gpu){.link = {5, 16, 5, 16},
                        .lanes = fabric->lane_count,
                        .far_lanes = fabric->lane_count + 2,
                        .dmabuf = true,
                        .peermem = true};
    fabric->lane_count += 4;
    copy_text(gpu->host, sizeof(gpu->host), host);
    copy_text(gpu->pci, sizeof(gpu->pci), pci);
    return gpu;
}

void gpus_set(const char *host, const char *pci, const struct setting *settings, int count)
{
    bool found = false;

    for (struct gpu *gpu = fabric->gpus; gpu < fabric->gpus + fabric->gpu_count; gpu++) {
        if (strcmp(gpu->host, host) != 0 || (pci && strcmp(gpu->pci, pci) != 0))
            continue;
        found = true;
        for (int i = 0; i < count; i++)
            set(gpu, settings[i]);
    }
    if (found)
        return;
    if (!pci)
        refuse("%s has no GPU yet; give pci=", host);
    struct gpu *gpu = add(host, pci);
    for (int i = 0; i < count; i++)
        set(gpu, settings[i]);
}

static void list_host(const char *host)
{
    static const char *const states[] = {"ok",    "broken", "garbles", "busy",
                                         "stuck", "lost",   "unlisted"};
    static char text[MAX_GPUS * 64];
    size_t length = 0;

    for (const struct gpu *gpu = fabric->gpus; gpu < fabric->gpus + fabric->gpu_count; gpu++)
        if (strcmp(gpu->host, host) == 0)
            length += (size_t)snprintf(text + length, sizeof(text) - length, "%s %s %s %s\n",
                                       gpu->amd ? "amd" : "nvidia", gpu->pci, states[gpu->state],
                                       gpu->dmabuf ? "yes" : "no");
    put_bytes(&(struct folder){"gpus"}, host, text, length);
}

void gpus_write(void)
{
    for (const struct gpu *gpu = fabric->gpus; gpu < fabric->gpus + fabric->gpu_count; gpu++) {
        struct folder function = pci_write_function(&(struct pci_place){
            gpu->host, gpu->pci, gpu->bridges, gpu->pcie_switch, gpu->acs, gpu->link});

        pci_write_link(&function, gpu->link);
        put(&function, "vendor", gpu->amd ? "0x1002" : "0x10de");
        put(&function, "class", gpu->amd ? "0x120000" : "0x030200");
        put(&function, "numa_node", "%d", gpu->numa);
        list_host(gpu->host);
    }
}
