/* The formats of topology files, and the functions with which their readers build a topology. */
#pragma once

#include "rdmabench/fabric.h"

typedef struct {
    const char *name;
    const char *const *first_words; /* a line that begins with one marks the format; ends in NULL */
    bool (*read)(rb_lines *lines, rb_topology *topology);
} rb_topology_format;

/* A new format is a file that defines its rb_topology_format, and a row here. */
#define RB_TOPOLOGY_FORMATS(ROW) \
    ROW(rb_ibnetdiscover_format) \
    ROW(rb_slurm_conf_format)    \
    ROW(rb_slurm_yaml_format)
#define RB_DECLARE_FORMAT(format) extern const rb_topology_format format;
RB_TOPOLOGY_FORMATS(RB_DECLARE_FORMAT)

/* These copy the strings. Past a limit they fail, with an error that names the current line. */
bool rb_topology_add_switch(rb_topology *topology, const rb_lines *lines, const char *name,
                            uint64_t guid);
bool rb_topology_add_link(rb_topology *topology, const rb_lines *lines, rb_switch_link link);
bool rb_topology_attach(rb_topology *topology, const rb_lines *lines, rb_attachment attachment);

/* Slurm's switches as they are read. A parent may name its children before they are defined. */
typedef struct {
    rb_lines *lines;
    rb_topology *topology;
    rb_lookup switches;
    rb_strings hosts, children;  /* of all switches together, so that one limit bounds each */
    struct rb_mention *mentions; /* where each of `children` was named */
    bool shown;                  /* by scontrol, which may have been asked for a part of it */
} rb_slurm_tree;

bool rb_slurm_add_switch(rb_slurm_tree *tree, const char *name);
/* These add a host list to the switch that was added last. */
typedef bool rb_slurm_adder(rb_slurm_tree *tree, const char *list);
rb_slurm_adder rb_slurm_add_hosts, rb_slurm_add_children;
/* If the reading went `ok`, links parents and children. In any case, frees the tree. */
bool rb_slurm_finish(rb_slurm_tree *tree, bool ok);
