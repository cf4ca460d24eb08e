/* Reads Slurm's topology.conf, and the output of `scontrol show topology`. */
#include "formats.h"

#include <strings.h>

enum {
    SWITCH_NAME,
    BLOCK_NAME,
    NODES,
    SWITCHES,
    LEVEL,
    LINK_SPEED,
    BLOCK_SIZES,
    AGGREGATED_BLOCK,
    BLOCK_INDEX,
    BLOCK_SIZE,
    KEYS
};
static const char *const keys[KEYS] = {"SwitchName", "BlockName", "Nodes",      "Switches",
                                       "Level",      "LinkSpeed", "BlockSizes", "AggregatedBlock",
                                       "BlockIndex", "BlockSize"};

/* Joins the lines that end in a backslash, and leaves `lines` at the last of them. */
static char *whole_line(rb_lines *lines, char *line)
{
    rb_text whole = {0};
    for (; line; line = rb_lines_next(lines)) {
        line = rb_without_comment(line);
        size_t length = strlen(line);
        bool continued = length && line[length - 1] == '\\';
        rb_text_add(&whole, "%.*s", (int)(length - continued), line);
        if (!continued)
            break;
        /* The next line will come trimmed, but its indent may be all that separates two words. */
        if (lines->rest && strspn(lines->rest, RB_BLANKS))
            rb_text_add(&whole, " ");
    }
    return rb_text_take(&whole);
}

/* A value ends at its closing quote, or at a blank that is not in brackets or after a comma. */
static char *take_value(char **at)
{
    char *value = *at + strspn(*at, RB_BLANKS), *end = value;
    /* In "Nodes= Switches=a" the list is empty, and the word after it is the next key. */
    if (value > *at && *value != '"' && value[strcspn(value, RB_BLANKS "=")] == '=') {
        *at = value;
        value[-1] = '\0';
        return value - 1;
    }
    if (*value == '"') {
        end = strchr(++value, '"');
        if (!end)
            return NULL;
    } else {
        for (bool open = false, carried = false; *end; end++) {
            if (!strchr(RB_BLANKS, *end)) {
                open = *end == '[' || (open && *end != ']');
                carried = open || *end == ',';
            } else if (!carried) {
                break;
            }
        }
    }
    *at = end + (*end != '\0');
    *end = '\0';
    return value;
}

static bool read_settings(const rb_lines *lines, char *at, const char *values[KEYS])
{
    while (*(at += strspn(at, RB_BLANKS))) {
        char *name = at, *end = name + strcspn(name, RB_BLANKS "=");
        at = end + strspn(end, RB_BLANKS);
        bool assigned = *at == '=';
        *end = '\0';
        if (!strcasecmp(name, "Include"))
            return rb_lines_fail(lines, "Include is not followed: join the files into one");
        if (!strcasecmp(name, "RingName") || !strcasecmp(name, "TorusName"))
            return rb_lines_fail(lines, "rings and tori are not read: leave out --topology");
        if (!assigned)
            return rb_lines_fail(lines, "expected KEY=VALUE at \"%.60s\"", name);
        size_t key = 0;
        while (key < KEYS && strcasecmp(name, keys[key]) != 0)
            key++;
        if (key == KEYS)
            return rb_lines_fail(lines,
                                 "unknown key \"%.60s\": expected SwitchName or BlockName, with "
                                 "Nodes or Switches",
                                 name);
        if (values[key])
            return rb_lines_fail(lines, "%s is given twice", keys[key]);
        at++;
        values[key] = take_value(&at);
        if (!values[key])
            return rb_lines_fail(lines, "a quote is never closed");
    }
    return true;
}

static const char *unless_empty(const char *list)
{
    return list && *list && strcmp(list, "(null)") != 0 ? list : NULL;
}

static bool read_line(rb_slurm_tree *tree, char *line)
{
    const char *values[KEYS] = {0};
    if (!read_settings(tree->lines, line, values))
        return false;
    values[NODES] = unless_empty(values[NODES]);
    values[SWITCHES] = unless_empty(values[SWITCHES]);
    const char *name = values[values[SWITCH_NAME] ? SWITCH_NAME : BLOCK_NAME];
    if (!name && values[BLOCK_SIZES] && !values[NODES] && !values[SWITCHES])
        return true;
    /* Slurm groups blocks by their order in its file, which says nothing of the network. */
    if (!name && values[AGGREGATED_BLOCK])
        return true;
    if (!name || (values[SWITCH_NAME] && values[BLOCK_NAME]))
        return rb_lines_fail(tree->lines, "a line needs one SwitchName or one BlockName");
    /* `scontrol show topology` adds Level, and repeats under a switch every node below it. */
    tree->shown |= values[LEVEL] != NULL;
    if (values[LEVEL] && values[SWITCHES])
        values[NODES] = NULL;
    return rb_slurm_add_switch(tree, name) &&
           (!values[NODES] || rb_slurm_add_hosts(tree, values[NODES])) &&
           (!values[SWITCHES] || rb_slurm_add_children(tree, values[SWITCHES]));
}

static bool read_file(rb_lines *lines, rb_topology *topology)
{
    rb_slurm_tree tree = {.lines = lines, .topology = topology};
    bool ok = true;
    topology->hint = true;
    for (char *start; ok && (start = rb_lines_next(lines));) {
        size_t first = lines->number;
        RB_AUTO char *line = whole_line(lines, start);
        size_t last = lines->number;
        lines->number = first; /* errors name the first of the joined lines */
        ok = read_line(&tree, line);
        lines->number = last;
    }
    return rb_slurm_finish(&tree, ok);
}

const rb_topology_format rb_slurm_conf_format = {
    "topology.conf",
    (const char *const[]){"SwitchName", "Switches", "BlockName", "BlockSizes", "RingName",
                          "TorusName", "Nodes", "Include", NULL},
    read_file};
