/* Each port's GPU, and the path to it. */
#include "document.h"

void rb_describe_registration(const rb_document *document)
{
    const rb_cluster *cluster = &document->result->cluster;
    uint32_t counts[RB_BY_PEER_MEMORY + 1] = {0};
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        counts[port->info.gpu.registration]++;
    rb_text text = {0};
    for (size_t way = RB_BY_DATA_DIRECT; way < RB_COUNT(counts); way++)
        if (counts[way])
            rb_text_add(&text, "%s by %s on %u port%s",
                        text.length ? "," : "GPU memory was registered", rb_registration_names[way],
                        counts[way], rb_plural(counts[way]));
    if (text.length)
        rb_text_add(&text, ".");
    rb_document_paragraph(document, &text);
}

void rb_describe_gpus(const rb_document *document)
{
    const rb_cluster *cluster = &document->result->cluster;
    rb_table table = rb_table_new(
        "llrrlllllll",
        "host|device|port|GPU|GPU's PCI|registered by|way|narrowest link|ACS|IOMMU|error");
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count) {
        const rb_gpu_info *gpu = &port->info.gpu;
        if (!*gpu->pci)
            continue;
        rb_table_text(&table, cluster->hosts[port->host].name);
        rb_table_text(&table, port->info.device);
        rb_table_add(&table, "%u", port->info.number);
        rb_table_add(&table, "%u", gpu->number);
        rb_table_text(&table, gpu->pci);
        rb_table_text(&table, rb_registration_names[gpu->registration]);
        rb_table_text(&table, rb_pci_way_names[gpu->way]);
        rb_table_text(&table, rb_gpu_link_words(gpu).text);
        rb_table_text(&table, *gpu->acs ? rb_gpu_acs_words(gpu).text : "unknown");
        rb_table_text(&table, rb_iommu_names[gpu->iommu]);
        rb_table_text(&table, gpu->error);
    }
    rb_document_table(document, "GPUs:", &table);
}
