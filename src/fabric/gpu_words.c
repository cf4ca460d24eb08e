/* A port's GPU, and the path to it, in words. */
#include "rdmabench/fabric.h"

rb_label rb_gpu_label(const rb_gpu_info *gpu)
{
    return *gpu->pci ? rb_label_of("GPU %u at %s", gpu->number, gpu->pci) : (rb_label){"the GPUs"};
}

rb_label rb_gpu_way_words(const rb_gpu_info *gpu)
{
    static const char *const ways[] = {[RB_WAY_UNKNOWN] = "on a path that this host does not show",
                                       [RB_VIA_SWITCH] = "on the adapter's PCIe switch",
                                       [RB_VIA_PROCESSOR] = "reached through the processor",
                                       [RB_VIA_OTHER_NODE] = "on another NUMA node"};
    return rb_label_of("%s", ways[gpu->way]);
}

rb_label rb_gpu_link_words(const rb_gpu_info *gpu)
{
    const rb_pci_link *link = &gpu->link;
    rb_label able = {""};
    if (link->lanes < link->max_lanes || link->gt_s < link->max_gt_s)
        able = rb_label_of(" (of Gen%u x%u%s)", rb_pcie_generation(link->max_gt_s), link->max_lanes,
                           rb_awake_gt_s(link) > link->gt_s ? "; an idle GPU reads so too" : "");
    return link->lanes ? rb_label_of("Gen%u x%u%s at %s", rb_pcie_generation(link->gt_s),
                                     link->lanes, able.text, link->pci)
                       : (rb_label){"unknown"};
}

rb_label rb_gpu_acs_words(const rb_gpu_info *gpu)
{
    if (!*gpu->acs)
        return rb_label_of("%s", gpu->way == RB_VIA_SWITCH
                                     ? "unknown (only root can read it, on bare metal)"
                                 : gpu->way ? "of no effect"
                                            : "unknown");
    return strcmp(gpu->acs, "off") ? rb_label_of("on at %s", gpu->acs) : (rb_label){"off"};
}

void rb_add_gpu_path(rb_text *text, const rb_gpu_info *gpu)
{
    rb_text_add(text, "%s, %s", rb_gpu_label(gpu).text, rb_gpu_way_words(gpu).text);
    if (*gpu->nearer)
        rb_text_add(text, " (the GPU at %s is nearer)", gpu->nearer);
    rb_text_add(text, ", by %s: narrowest link %s, ACS %s, IOMMU %s",
                rb_registration_names[gpu->registration], rb_gpu_link_words(gpu).text,
                rb_gpu_acs_words(gpu).text, rb_iommu_names[gpu->iommu]);
}
