/* The readers of each topology format, and what they build with. Errors name the current line. */
#ifndef RDMABENCH_INPUT_FORMATS_H
#define RDMABENCH_INPUT_FORMATS_H

#include "rdmabench/fabric.h"

/* Each takes lines that are still unread. */
typedef bool rb_topology_reader(rb_lines *lines, rb_topology *topology);
rb_topology_reader rb_read_ibnetdiscover, rb_read_topology_conf, rb_read_topology_yaml;

/* These copy the strings, and fail at the limits. */
bool rb_topology_add_switch(rb_topology *topology, const rb_lines *lines, const char *name,
                            uint64_t guid);
bool rb_topology_add_link(rb_topology *topology, const rb_lines *lines, rb_switch_link link);
bool rb_topology_attach(rb_topology *topology, const rb_lines *lines, rb_attachment attachment);

/* Slurm's switches, of which a parent may come before its children. */
typedef struct {
    rb_lines *lines;
    rb_topology *topology;
    rb_lookup switches;
    rb_names hosts, children;    /* of all switches together, so that one limit bounds each */
    struct rb_mention *mentions; /* by child */
} rb_slurm_tree;

bool rb_slurm_add_switch(rb_slurm_tree *tree, const char *name);
/* These add a host list to the switch that was added last. */
typedef bool rb_slurm_adder(rb_slurm_tree *tree, const char *list);
rb_slurm_adder rb_slurm_add_hosts, rb_slurm_add_children;
/* Links parents and children, once all switches are there. */
bool rb_slurm_link(rb_slurm_tree *tree);
void rb_slurm_free(rb_slurm_tree *tree);

#endif
