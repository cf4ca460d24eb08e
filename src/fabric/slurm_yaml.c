/* Reads Slurm's topology.yaml or `scontrol show topoconf`, and picks one of its topologies. */
#include "formats.h"

#ifdef HAVE_LIBYAML

#include <strings.h>
#include <yaml.h>

enum {
    MAX_DEPTH = 32,
    MAX_REFERENCES = 100,
    MAX_TOKENS = 1 << 21,
};

typedef struct {
    rb_lines *lines;
    yaml_document_t document;
    rb_slurm_tree tree;
} reader;

static bool syntax_error(const yaml_parser_t *parser, rb_lines *lines)
{
    lines->number = parser->problem_mark.line + 1;
    if (parser->error != YAML_READER_ERROR)
        return rb_lines_fail(lines, "bad YAML: %s",
                             parser->problem ? parser->problem : "unreadable");
    /* For a character that it refuses, libyaml gives an offset and no line. */
    for (size_t i = 0; i < parser->problem_offset && lines->copy[i]; i++)
        lines->number += lines->copy[i] == '\n';
    return rb_lines_fail(lines, "bad YAML: %s: retype this line, and save the file as UTF-8",
                         parser->problem);
}

/* Refuses what libyaml would load in quadratic time, and a second document, which it ignores. */
static bool check_tokens(yaml_parser_t *parser, rb_lines *lines)
{
    int depth = 0, references = 0;
    bool begun = false;
    for (int count = 0; count < MAX_TOKENS; count++) {
        yaml_token_t token;
        if (!yaml_parser_scan(parser, &token))
            return syntax_error(parser, lines);
        yaml_token_type_t type = token.type;
        lines->number = token.start_mark.line + 1;
        yaml_token_delete(&token);
        if (type == YAML_STREAM_END_TOKEN)
            return true;
        depth += type == YAML_BLOCK_SEQUENCE_START_TOKEN ||
                 type == YAML_BLOCK_MAPPING_START_TOKEN || type == YAML_FLOW_SEQUENCE_START_TOKEN ||
                 type == YAML_FLOW_MAPPING_START_TOKEN;
        depth -= type == YAML_BLOCK_END_TOKEN || type == YAML_FLOW_SEQUENCE_END_TOKEN ||
                 type == YAML_FLOW_MAPPING_END_TOKEN;
        references += type == YAML_ANCHOR_TOKEN || type == YAML_ALIAS_TOKEN ||
                      type == YAML_TAG_DIRECTIVE_TOKEN;
        if (depth < 0)
            return rb_lines_fail(lines, "bad YAML: a bracket closes that was never opened");
        if (depth > MAX_DEPTH)
            return rb_lines_fail(lines, "nested deeper than the limit of %d", MAX_DEPTH);
        if (references > MAX_REFERENCES)
            return rb_lines_fail(lines, "more than the limit of %d anchors and aliases",
                                 MAX_REFERENCES);
        if (begun && type == YAML_DOCUMENT_START_TOKEN)
            return rb_lines_fail(lines, "a second YAML document: put all topologies in one list");
        begun |= depth > 0;
    }
    return rb_lines_fail(lines, "more than the limit of %d YAML tokens", MAX_TOKENS);
}

/* One pass over the text: the check of its tokens, or else the loading of the document. */
static bool run_parser(rb_lines *lines, yaml_document_t *document)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return rb_lines_fail(lines, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)lines->copy, strlen(lines->copy));
    bool ok = document ? yaml_parser_load(&parser, document) || syntax_error(&parser, lines)
                       : check_tokens(&parser, lines);
    yaml_parser_delete(&parser);
    return ok;
}

/* Makes the node's line the one that errors name. */
static const rb_lines *line_of(reader *in, const yaml_node_t *node)
{
    in->lines->number = node->start_mark.line + 1;
    return in->lines;
}

static const char *text_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static size_t item_count(const yaml_node_t *list)
{
    return list->type == YAML_SEQUENCE_NODE
               ? (size_t)(list->data.sequence.items.top - list->data.sequence.items.start)
               : 0;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = text_of(node);
    return !node || (node->type == YAML_SCALAR_NODE &&
                     (!*text || !strcmp(text, "~") || !strcasecmp(text, "null")));
}

/* `scontrol show topoconf` gives each topology every kind, and leaves all but its own empty. */
static bool is_empty(const yaml_node_t *node)
{
    return is_null(node) || (node->type == YAML_MAPPING_NODE &&
                             node->data.mapping.pairs.top == node->data.mapping.pairs.start);
}

static const yaml_node_t *item(reader *in, const yaml_node_t *list, size_t i)
{
    return yaml_document_get_node(&in->document, list->data.sequence.items.start[i]);
}

/* Finds the values of `keys`, which end with NULL. Other keys are errors if `strict`. */
static bool read_fields(reader *in, const yaml_node_t *map, const char *const *keys, bool strict,
                        const yaml_node_t **values)
{
    if (map->type != YAML_MAPPING_NODE)
        return rb_lines_fail(line_of(in, map), "expected \"%s:\" here", keys[0]);
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&in->document, pair->key);
        size_t i = 0;
        while (keys[i] && strcasecmp(text_of(key), keys[i]) != 0)
            i++;
        if (!keys[i] && strict)
            return rb_lines_fail(line_of(in, key), "unknown key \"%.60s\"", text_of(key));
        if (!keys[i])
            continue;
        if (values[i])
            return rb_lines_fail(line_of(in, key), "%s is given twice", keys[i]);
        values[i] = yaml_document_get_node(&in->document, pair->value);
    }
    return values[0] || rb_lines_fail(line_of(in, map), "\"%s:\" is missing", keys[0]);
}

/* A flag that is absent is false. */
static bool read_flag(reader *in, const yaml_node_t *node, bool *flag)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    *flag = false;
    for (size_t i = 0; node && i < RB_COUNT(words); i++) {
        *flag = i % 2;
        if (!strcasecmp(text_of(node), words[i]))
            return true;
    }
    return !node || rb_lines_fail(line_of(in, node), "expected true or false");
}

/* Reads a host list, or a YAML list of host lists. */
static bool read_names(reader *in, const yaml_node_t *node, rb_slurm_adder *add)
{
    if (is_null(node))
        return true;
    bool many = node->type == YAML_SEQUENCE_NODE;
    for (size_t i = 0; i < (many ? item_count(node) : 1); i++) {
        const yaml_node_t *list = many ? item(in, node, i) : node;
        const rb_lines *where = line_of(in, list);
        if (list->type != YAML_SCALAR_NODE)
            return rb_lines_fail(where, "expected names, such as node[01-04]");
        if (!add(&in->tree, text_of(list)))
            return false;
    }
    return true;
}

typedef struct {
    bool is_default, flat, of_blocks;
    const yaml_node_t *switches; /* or blocks; NULL if it has none */
} outline;

static bool read_switches(reader *in, const outline *topology)
{
    static const char *const keys[2][4] = {{"switch", "nodes", "children"}, {"block", "nodes"}};
    bool ok = true;
    for (size_t i = 0; ok && i < item_count(topology->switches); i++) {
        const yaml_node_t *values[3] = {0};
        ok = read_fields(in, item(in, topology->switches, i), keys[topology->of_blocks], true,
                         values) &&
             line_of(in, values[0]) && rb_slurm_add_switch(&in->tree, text_of(values[0])) &&
             read_names(in, values[1], rb_slurm_add_hosts) &&
             read_names(in, values[2], rb_slurm_add_children);
    }
    return rb_slurm_finish(&in->tree, ok);
}

static bool find_switches(reader *in, const yaml_node_t *body, outline *topology)
{
    static const char *const keys[2][3] = {{"switches"}, {"blocks", "block_sizes"}};
    const yaml_node_t *parts[2] = {0};
    if (!read_fields(in, body, keys[topology->of_blocks], true, parts))
        return false;
    if (parts[0]->type != YAML_SEQUENCE_NODE && !is_null(parts[0]))
        return rb_lines_fail(line_of(in, parts[0]), "expected a list of %s",
                             keys[topology->of_blocks][0]);
    topology->switches = item_count(parts[0]) ? parts[0] : NULL;
    return true;
}

enum {
    NAME,
    IS_DEFAULT,
    TREE,
    BLOCK,
    FLAT,
    FIELDS
};

static bool read_outline(reader *in, const yaml_node_t *entry, outline *topology)
{
    static const char *const keys[FIELDS + 1] = {"topology", "cluster_default", "tree", "block",
                                                 "flat"};
    const yaml_node_t *fields[FIELDS] = {0};
    /* Not strict: Slurm keeps adding kinds and scheduling options here. */
    if (!read_fields(in, entry, keys, false, fields) ||
        !read_flag(in, fields[IS_DEFAULT], &topology->is_default))
        return false;
    if (fields[FLAT] && fields[FLAT]->type == YAML_MAPPING_NODE)
        topology->flat = !is_empty(fields[FLAT]) || !fields[TREE];
    else if (!read_flag(in, fields[FLAT], &topology->flat))
        return false;
    bool tree = !is_empty(fields[TREE]);
    topology->of_blocks = !is_empty(fields[BLOCK]);
    if (topology->flat + tree + topology->of_blocks > 1)
        return rb_lines_fail(line_of(in, entry),
                             "topology \"%.60s\" must be exactly one of tree, block and flat",
                             text_of(fields[NAME]));
    return !(tree || topology->of_blocks) ||
           find_switches(in, fields[tree ? TREE : BLOCK], topology);
}

/*
 * Of the topologies that have switches or blocks, reads the cluster's default, or else the first.
 */
static bool read_chosen(reader *in)
{
    const yaml_node_t *root = yaml_document_get_root_node(&in->document);
    size_t count = root ? item_count(root) : 0;
    if (!count)
        return rb_lines_fail(root ? line_of(in, root) : in->lines,
                             "expected a list whose items begin \"- topology: NAME\"");
    outline chosen = {0};
    bool any_flat = false;
    for (size_t i = 0; i < count && !chosen.is_default; i++) {
        outline next = {0};
        if (!read_outline(in, item(in, root, i), &next))
            return false;
        any_flat |= next.flat;
        if (next.switches && (next.is_default || !chosen.switches))
            chosen = next;
    }
    if (chosen.switches)
        return read_switches(in, &chosen);
    return any_flat || rb_lines_fail(line_of(in, root),
                                     "no topology here has switches or blocks: give the output of "
                                     "`scontrol show topology`, or leave out --topology");
}

static bool read_file(rb_lines *lines, rb_topology *topology)
{
    reader in = {.lines = lines, .tree = {.lines = lines, .topology = topology}};
    if (!run_parser(lines, NULL) || !run_parser(lines, &in.document))
        return false;
    topology->hint = true;
    bool ok = read_chosen(&in);
    yaml_document_delete(&in.document);
    return ok;
}

#else

static bool read_file(rb_lines *lines, rb_topology *topology RB_UNUSED)
{
    rb_lines_next(lines);
    return rb_lines_fail(lines, "this rdmabench was built without libyaml, which topology.yaml "
                                "needs: rebuild it, or give topology.conf or ibnetdiscover output");
}

#endif

const rb_topology_format rb_slurm_yaml_format = {
    "topology.yaml", (const char *const[]){"-", "%YAML", "[", "topology:", NULL}, read_file};
