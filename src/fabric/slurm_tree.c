/* Builds the tree of switches and hosts that both topology.conf and topology.yaml describe. */
#include "formats.h"

struct rb_mention {
    uint32_t parent;
    size_t line;
};

bool rb_slurm_add_switch(rb_slurm_tree *tree, const char *name)
{
    if (!*name || strpbrk(name, "[],=\n"))
        return rb_lines_fail(tree->lines, "\"%.60s\" is not the name of one switch or block", name);
    uint32_t *slot = rb_lookup_slot(&tree->switches, "%s", name);
    if (*slot != RB_NONE)
        return rb_lines_fail(tree->lines, "%s is defined twice", name);
    *slot = tree->topology->switch_count;
    return rb_topology_add_switch(tree->topology, tree->lines, name, 0);
}

bool rb_slurm_add_hosts(rb_slurm_tree *tree, const char *list)
{
    size_t first = tree->hosts.count;
    if (strchr(list, '{'))
        return rb_lines_fail(
            tree->lines,
            "only Slurm knows the nodes of \"%.60s\": give the output of `scontrol show topology`",
            list);
    if (!rb_hostlist_expand(list, &tree->hosts, tree->lines->error))
        return rb_lines_locate(tree->lines);
    rb_attachment cable = {.device = "", .switch_index = tree->topology->switch_count - 1};
    for (size_t i = first; i < tree->hosts.count; i++) {
        cable.host = tree->hosts.items[i];
        /* A no-break space in Latin-1 would otherwise become part of a name, which no host has. */
        if (tree->lines->not_utf8 && strchr(cable.host, '?'))
            return rb_lines_fail(tree->lines, "\"%.60s\" is not a host name", cable.host);
        if (!rb_topology_attach(tree->topology, tree->lines, cable))
            return false;
    }
    return true;
}

bool rb_slurm_add_children(rb_slurm_tree *tree, const char *list)
{
    size_t count = tree->children.count;
    if (!rb_hostlist_expand(list, &tree->children, tree->lines->error))
        return rb_lines_locate(tree->lines);
    while (count < tree->children.count)
        *RB_APPEND(tree->mentions, count) =
            (struct rb_mention){tree->topology->switch_count - 1, tree->lines->number};
    return true;
}

static bool link_child(rb_slurm_tree *tree, rb_lookup *linked, uint32_t parent, const char *name)
{
    uint32_t child = rb_lookup_get(&tree->switches, "%s", name);
    if (child == RB_NONE)
        return tree->shown ||
               rb_lines_fail(tree->lines, "the child switch %s is never defined", name);
    if (child == parent)
        return rb_lines_fail(tree->lines, "switch %s is its own child", name);
    uint32_t *slot = rb_lookup_slot(linked, "%u %u", RB_MIN(parent, child), RB_MAX(parent, child));
    if (*slot != RB_NONE)
        return true;
    *slot = tree->topology->link_count;
    return rb_topology_add_link(tree->topology, tree->lines,
                                (rb_switch_link){.a = parent, .b = child});
}

bool rb_slurm_finish(rb_slurm_tree *tree, bool ok)
{
    rb_lookup linked = {0};
    for (size_t i = 0; ok && i < tree->children.count; i++) {
        tree->lines->number = tree->mentions[i].line;
        ok = link_child(tree, &linked, tree->mentions[i].parent, tree->children.items[i]);
    }
    if (ok && !tree->hosts.count)
        ok = rb_lines_fail(tree->lines,
                           "the topology lists no node: if nodes join it as they start, "
                           "give the output of `scontrol show topology` once they have");
    rb_lookup_free(&linked);
    rb_lookup_free(&tree->switches);
    rb_strings_free(&tree->hosts);
    rb_strings_free(&tree->children);
    free(tree->mentions);
    return ok;
}
