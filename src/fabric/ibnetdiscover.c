/* Reads the output of ibnetdiscover: a record for each node or, with -p, a line for each port. */
#include "formats.h"

#include <ctype.h>
#include <strings.h>

#define MAX_PORT 255
#define MOST_LANES 12

typedef enum {
    NO_NODE,
    SWITCH,
    ADAPTER,
    ROUTER
} node_kind;

typedef struct {
    node_kind kind;
    uint64_t guid; /* a switch's own, else the port's */
    uint32_t port;
    const char *description;
    uint32_t lid;
    rb_cable_rate rate;
} cable_end;

typedef struct {
    rb_lines *lines;
    rb_topology *topology;
    rb_lookup switches; /* by GUID */
    rb_lookup taken;    /* from a switch's port to the cable's other end, in `far_ends` */
    cable_end *far_ends;
    uint32_t far_end_count;
    cable_end node; /* the node whose record is being read */
    bool any_cable;
} reader;

/* Each take_ function skips blanks, and moves past what it was asked for if that comes next. */
static bool take(char **at, const char *word)
{
    *at += strspn(*at, RB_BLANKS);
    if (strncasecmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

static bool take_number(char **at, int base, uint64_t *number)
{
    const char *end = rb_skip_count(*at + strspn(*at, RB_BLANKS), base, number);
    *at += end ? end - *at : 0;
    return end != NULL;
}

static bool take_port(char **at, uint32_t *port)
{
    uint64_t number;
    if (!take_number(at, 10, &number) || !number || number > MAX_PORT)
        return false;
    *port = (uint32_t)number;
    return true;
}

static node_kind take_kind(char **at, const char *a_switch, const char *adapter, const char *router)
{
    return take(at, a_switch)  ? SWITCH
           : take(at, adapter) ? ADAPTER
           : take(at, router)  ? ROUTER
                               : NO_NODE;
}

/* Reads a node's kind and GUID, such as "S-0002c90200400000", with the quotes. */
static bool take_node(char **at, cable_end *end)
{
    end->kind = take_kind(at, "\"S-", "\"H-", "\"R-");
    return end->kind && take_number(at, 16, &end->guid) && take(at, "\"");
}

/* Reads "[7]". On a chassis "[ext 3]" may follow, and on an adapter "(PORT GUID)" must. */
static bool take_port_id(char **at, cable_end *end)
{
    uint64_t number;
    if (!take(at, "[") || !take_port(at, &end->port) || !take(at, "]"))
        return false;
    if (take(at, "[ext") && !(take_number(at, 10, &number) && take(at, "]")))
        return false;
    if (end->kind == SWITCH)
        return true;
    return take(at, "(") && take_number(at, 16, &end->guid) && take(at, ")");
}

static bool take_lid(char **at, uint32_t *lid)
{
    uint64_t number;
    bool taken = take_number(at, 10, &number);
    *lid = taken && number <= UINT16_MAX ? (uint32_t)number : 0;
    return taken;
}

/* Reads "4xEDR" or "4x FDR10", if the speed is a known one. */
static void take_rate(char **at, rb_cable_rate *rate)
{
    uint64_t lanes;
    if (!take_number(at, 10, &lanes) || lanes > MOST_LANES || !take(at, "x"))
        return;
    *at += strspn(*at, RB_BLANKS);
    rb_cable_rate found = {.lanes = (uint32_t)lanes};
    for (size_t i = 0; i + 1 < sizeof found.speed && isalnum((unsigned char)**at); i++)
        found.speed[i] = (char)toupper((unsigned char)*(*at)++);
    if (rb_lane_gbit_s(found.speed) > 0)
        *rate = found;
}

/* Reads the description in the comment that ends a line, which may itself hold quotes and '#'. */
static bool take_comment(char **at, cable_end *end)
{
    end->description = "";
    if (!take(at, "#"))
        return !**at;
    char *open = strchr(*at, '"'), *close = strrchr(*at, '"');
    if (open == close)
        return !open;
    char *rest = strcasestr(close, "lid");
    *close = '\0';
    end->description = rb_trim(open + 1);
    if (rest && take(&rest, "lid") && take_lid(&rest, &end->lid))
        take_rate(&rest, &end->rate);
    return true;
}

/* A managed switch calls itself "MF0;NAME:MODEL/U1". A chassis adds the slot, which must stay. */
static void name_switch(const cable_end *end, char *name, size_t size)
{
    const char *text = end->description, *model = strrchr(text, ':'), *unit = strchr(text, '/');
    if (!strncasecmp(text, "MF0;", 4) && model && model > text + 4 && unit &&
        !strcasecmp(unit, "/U1"))
        rb_format(name, size, "%.*s", (int)(model - text - 4), text + 4);
    else if (*text)
        rb_format(name, size, "%s", text);
    else
        rb_format(name, size, "0x%016" PRIx64, end->guid);
}

static bool find_switch(reader *in, const cable_end *end, uint32_t *index)
{
    uint32_t *slot = rb_lookup_slot(&in->switches, "%" PRIx64, end->guid);
    if (*slot == RB_NONE) {
        char name[RB_MAX_NAME_BYTES + 1];
        name_switch(end, name, sizeof name);
        *slot = in->topology->switch_count;
        if (!rb_topology_add_switch(in->topology, in->lines, name, end->guid))
            return false;
    }
    *index = *slot;
    if (end->lid)
        in->topology->switches[*index].lid = end->lid;
    return true;
}

/* Every cable is listed from both of its ends, which must agree. `known` is set the second time. */
static bool record_port(reader *in, uint32_t index, uint32_t port, const cable_end *far,
                        bool *known)
{
    uint32_t *slot = rb_lookup_slot(&in->taken, "%u %u", index, port);
    *known = *slot != RB_NONE;
    if (!*known) {
        *slot = in->far_end_count;
        *RB_APPEND(in->far_ends, in->far_end_count) = *far;
    }
    const cable_end *first = &in->far_ends[*slot];
    return (first->kind == far->kind && first->guid == far->guid && first->port == far->port) ||
           rb_lines_fail(in->lines, "an earlier line has another cable in port %u of switch %s",
                         port, in->topology->switches[index].name);
}

/* A host sets its adapter's description to "HOST DEVICE". Until then it is the vendor's text. */
static bool attach(reader *in, uint32_t index, uint32_t port, const cable_end *adapter)
{
    if (strcasestr(adapter->description, "Aggregation Node"))
        return true; /* part of a SHARP switch, and no host */
    char words[RB_MAX_NAME_BYTES + 1], *rest = words;
    RB_SET(words, "%s", adapter->description);
    rb_attachment cable = {.guid = adapter->guid,
                           .switch_index = index,
                           .switch_port = port,
                           .port = adapter->port,
                           .lid = adapter->lid,
                           .rate = adapter->rate};
    cable.host = rb_next_word(&rest, RB_BLANKS);
    cable.device = rb_next_word(&rest, RB_BLANKS);
    if (*rest || !isalnum((unsigned char)*cable.host) || rb_same_host(cable.host, "localhost"))
        cable.host = cable.device = "";
    return rb_topology_attach(in->topology, in->lines, cable);
}

static bool add_cable(reader *in, const cable_end *one, const cable_end *other)
{
    const cable_end *near = one->kind == SWITCH ? one : other, *far = near == one ? other : one;
    in->any_cable = true;
    if (near->kind != SWITCH)
        return true;
    rb_switch_link link = {.a_port = near->port, .b_port = far->port, .rate = far->rate};
    bool known;
    if (!find_switch(in, near, &link.a) || !record_port(in, link.a, near->port, far, &known))
        return false;
    if (known || far->kind == ROUTER)
        return true;
    if (far->kind == ADAPTER)
        return attach(in, link.a, near->port, far);
    if (!find_switch(in, far, &link.b) || !record_port(in, link.b, far->port, near, &known))
        return false;
    /* A cable from a switch to itself carries no traffic. */
    return link.a == link.b || rb_topology_add_link(in->topology, in->lines, link);
}

static bool read_cable(reader *in, char *at)
{
    cable_end near = in->node, far = {0};
    if (!near.kind)
        return rb_lines_fail(in->lines, "this port belongs to no Switch, Ca or Rt line");
    bool good = take_port_id(&at, &near) && take_node(&at, &far) && take_port_id(&at, &far);
    char *own = at; /* an adapter's line begins its comment with the LID of that port */
    if (good && near.kind != SWITCH && take(&own, "#") && take(&own, "lid"))
        take_lid(&own, &near.lid);
    if (!good || !take_comment(&at, &far))
        return rb_lines_fail(in->lines, "damaged port line: expected the like of "
                                        "[1] \"H-GUID\"[1](GUID) # \"description\"");
    near.rate = far.rate;
    return add_cable(in, &near, &far);
}

/* Reads what follows "Switch", "Ca" or "Rt". */
static bool read_node(reader *in, char *at, node_kind kind)
{
    uint32_t ports, index;
    if (!take_port(&at, &ports) || !take_node(&at, &in->node) || in->node.kind != kind ||
        !take_comment(&at, &in->node))
        return rb_lines_fail(in->lines, "damaged node line: expected the like of "
                                        "Switch 36 \"S-GUID\" # \"description\"");
    return kind != SWITCH || find_switch(in, &in->node, &index);
}

/* Reads the LID, port and GUID that follow "SW", "CA" or "RT". */
static bool take_listed_end(char **at, cable_end *end)
{
    return end->kind && take_lid(at, &end->lid) && take_port(at, &end->port) &&
           take_number(at, 16, &end->guid);
}

/* Reads ( 'near' - 'far' ), where either description may itself hold a quote. */
static bool take_descriptions(char **at, cable_end *near, cable_end *far)
{
    if (!take(at, "(") || !take(at, "'"))
        return false;
    char *close = strrchr(*at, '\'');
    for (char *quote = *at; (quote = strchr(quote, '\'')) != close; quote++) {
        char *second = quote + 1;
        if (!take(&second, "-") || !take(&second, "'") || second > close)
            continue;
        *quote = *close++ = '\0';
        near->description = rb_trim(*at);
        far->description = rb_trim(second);
        return take(&close, ")");
    }
    return false;
}

static bool read_listed_port(reader *in, char *at, node_kind kind)
{
    cable_end near = {.kind = kind}, far = {0};
    if (take_listed_end(&at, &near)) {
        take_rate(&at, &near.rate);
        far.rate = near.rate;
        at += strcspn(at, "-'");
        if (*at == '\'')
            return true; /* no cable */
        if (take(&at, "-"))
            far.kind = take_kind(&at, "SW", "CA", "RT");
        if (take_listed_end(&at, &far) && take_descriptions(&at, &near, &far))
            return add_cable(in, &near, &far);
    }
    return rb_lines_fail(in->lines, "damaged port line: expected the like of "
                                    "CA 4 1 GUID 4x EDR - SW 2 7 GUID ( 'host' - 'switch' )");
}

/* Whether this is one of the lines between records, which name no cable. */
static bool is_heading(char *line)
{
    static const char *const starts[] = {
        "vendid", "devid",   "sysimgguid",  "switchguid", "caguid",
        "rtguid", "Chassis", "Non-Chassis", "Hostname:",
    };
    for (size_t i = 0; i < RB_COUNT(starts); i++)
        if (take(&line, starts[i]))
            return true;
    return false;
}

/* The scan's command, progress or standard error, saved with it; or tail's line between files. */
static bool is_chatter(const char *line)
{
    static const char *const parts[] = {"ibwarn:", "iberror:", "DR path ", "==> "};
    for (size_t i = 0; i < RB_COUNT(parts); i++)
        if (!strncasecmp(line, parts[i], strlen(parts[i])))
            return true;
    int signs = (strstr(line, "ibnetdisc") != NULL) + (strstr(line, ".c:") != NULL);
    return signs > (strpbrk(line, "\"'") != NULL); /* a node's description may have either */
}

static bool read_line(reader *in, char *line)
{
    if (is_chatter(line))
        return true;
    if (*line == '[')
        return read_cable(in, line);
    in->node.kind = NO_NODE;
    if (is_heading(line))
        return true;
    char *at = line;
    node_kind kind = take_kind(&at, "Switch", "Ca", "Rt");
    if (kind && (kind == SWITCH || at[strspn(at, RB_BLANKS RB_DIGITS)] == '"'))
        return read_node(in, at, kind);
    if (kind || take(&at, "SW"))
        return read_listed_port(in, at, kind ? kind : SWITCH);
    /* A title has none of the GUIDs that a damaged first line would. */
    return (!in->any_cable && !strstr(line, "0x") && !strpbrk(line, "\"[")) ||
           rb_lines_fail(in->lines, "\"%.60s\" is not a line of ibnetdiscover's", line);
}

/* Unmanaged switches all carry their vendor's description, so their GUIDs must tell them apart. */
static void make_names_unique(rb_topology *topology)
{
    rb_lookup names = {0};
    for (uint32_t i = 0; i < topology->switch_count; i++)
        rb_lookup_claim(rb_lookup_slot(&names, "%s", topology->switches[i].name), i);
    for (uint32_t i = 0; i < topology->switch_count; i++) {
        rb_switch *one = &topology->switches[i];
        if (rb_lookup_get(&names, "%s", one->name) != RB_AMBIGUOUS)
            continue;
        rb_text name = {0};
        rb_text_add(&name, "%s (0x%016" PRIx64 ")", one->name, one->guid);
        free(one->name);
        one->name = rb_text_take(&name);
    }
    rb_lookup_free(&names);
}

static bool read_file(rb_lines *lines, rb_topology *topology)
{
    reader in = {.lines = lines, .topology = topology};
    bool ok = true;
    for (char *line; ok && (line = rb_lines_next(lines));)
        ok = read_line(&in, line);
    if (ok && !in.any_cable)
        ok = rb_lines_fail(lines, "the file lists no cable");
    if (ok)
        make_names_unique(topology);
    rb_lookup_free(&in.switches);
    rb_lookup_free(&in.taken);
    free(in.far_ends);
    return ok;
}

const rb_topology_format rb_ibnetdiscover_format = {
    "ibnetdiscover output", (const char *const[]){"vendid", "Switch", "Ca", "SW", "RT", NULL},
    read_file};
