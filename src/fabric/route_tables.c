/* Reads forwarding tables, and writes them in the short form that a result file keeps. */
#include "rdmabench/fabric.h"

#include <ctype.h>
#include <strings.h>

#define SHORT_FORM "LFT "
#define GUID_MARK "portguid"

enum {
    FIRST_MULTICAST_LID = 0xc000,
    NO_PORT = 255,
    MOST_TABLES = 8192
};

typedef struct {
    rb_lines lines;
    const rb_topology *topology;
    rb_routes *routes;
    rb_lookup switches, lids; /* by GUID; the LIDs are those of adapters */
    rb_route_table *table;    /* NULL while entries are to be passed over */
    uint64_t last_lid;
    bool any_heading;
} reader;

static bool begin_table(reader *in, const char *guid_text, const char **rest)
{
    uint64_t guid;
    guid_text += strspn(guid_text, RB_BLANKS);
    if (!(*rest = rb_skip_count(guid_text, 16, &guid)))
        return rb_lines_fail(&in->lines, "the switch's GUID is damaged");
    uint32_t index = rb_lookup_get(&in->switches, "%" PRIx64, guid);
    in->any_heading = true;
    in->last_lid = 0;
    in->table = NULL;
    if (index == RB_NONE) /* the topology may be of a part of the fabric */
        return true;
    if (!in->routes->tables[index]) {
        if (in->routes->table_count++ == MOST_TABLES)
            return rb_lines_fail(&in->lines, "more than the limit of %d tables", MOST_TABLES);
        in->routes->tables[index] = rb_alloc(1, sizeof *in->table);
    }
    in->table = in->routes->tables[index];
    return true;
}

static bool set_entry(reader *in, uint32_t lid, uint32_t port)
{
    rb_route_table *table = in->table;
    if (!table || !lid || !port || port == NO_PORT)
        return true;
    if (lid >= table->lid_count) {
        uint32_t count = RB_MIN(2 * lid + 1, FIRST_MULTICAST_LID);
        table->ports = rb_resize(table->ports, count, 1);
        memset(table->ports + table->lid_count, 0, count - table->lid_count);
        table->lid_count = count;
    }
    if (table->ports[lid] && table->ports[lid] != port)
        return rb_lines_fail(&in->lines,
                             "an earlier line sends LID %u out of port %u of this switch, and not "
                             "port %u; keep one dump of each switch",
                             lid, table->ports[lid], port);
    table->ports[lid] = (uint8_t)port;
    return true;
}

/* The capture's LID for the port that an entry names; 0 if it has none. */
static uint32_t lid_of(const reader *in, const char *guid_text)
{
    uint64_t guid;
    uint32_t lid = rb_skip_count(guid_text + strspn(guid_text, RB_BLANKS), 16, &guid)
                       ? rb_lookup_get(&in->lids, "%" PRIx64, guid)
                       : 0;
    return lid < FIRST_MULTICAST_LID ? lid : 0;
}

/* "0x002a 017", then anything. ibdiagnet and OpenSM's .fdbs files put a colon between the two. */
static bool read_entry(reader *in, const char *line)
{
    uint64_t lid, port = 0;
    const char *at = rb_skip_count(line, 16, &lid);
    if (at)
        at += strspn(at, RB_BLANKS ":,;");
    if (!at || (!rb_skip_count(at, 10, &port) && strncasecmp(at, "UNREACHABLE", 11) != 0) ||
        lid >= FIRST_MULTICAST_LID || port > NO_PORT)
        return rb_lines_fail(&in->lines,
                             "damaged entry: expected a LID and a port, like 0x002a 017");
    /* A real dump has one LID on a run of lines, which only their GUIDs tell apart. */
    const char *guid = lid == in->last_lid ? strcasestr(at, GUID_MARK) : NULL;
    in->last_lid = lid;
    return set_entry(in, guid ? lid_of(in, guid + strlen(GUID_MARK)) : (uint32_t)lid,
                     (uint32_t)port);
}

static uint32_t digit_value(char digit)
{
    return (uint32_t)(digit & 15) + (digit > '9' ? 9 : 0);
}

static bool read_short_form(reader *in, const char *at)
{
    if (!begin_table(in, at, &at))
        return false;
    at += strspn(at, RB_BLANKS);
    for (uint32_t lid = 0; *at; lid++, at += 2) {
        if (!isxdigit((unsigned char)at[0]) || !isxdigit((unsigned char)at[1]) ||
            lid == FIRST_MULTICAST_LID)
            return rb_lines_fail(&in->lines, "the table is damaged at LID %u", lid);
        if (!set_entry(in, lid, 16 * digit_value(at[0]) + digit_value(at[1])))
            return false;
    }
    return true;
}

/* Lines of other kinds are column headings, totals, warnings and titles. */
static bool read_line(reader *in, const char *line)
{
    if (!strncasecmp(line, "0x", 2))
        return !in->table || read_entry(in, line);
    if (!strncasecmp(line, SHORT_FORM "0x", strlen(SHORT_FORM "0x")))
        return read_short_form(in, line + strlen(SHORT_FORM));
    if (!strncasecmp(line, "Multicast", 9))
        in->table = NULL;
    const char *marker = !strncasecmp(line, "Unicast", 7) && strcasestr(line, "lids") ? "guid"
                         : strcasestr(line, "dump_ucast_routes:")                     ? "Switch"
                                                                                      : NULL;
    const char *guid = marker ? strcasestr(line, marker) : NULL;
    if (marker && !guid)
        return rb_lines_fail(&in->lines, "this heading lacks its switch's GUID");
    return !marker || begin_table(in, guid + strlen(marker), &guid);
}

static void connect_tables(rb_routes *routes, const rb_topology *topology)
{
    for (uint32_t i = 0; i < routes->switch_count; i++)
        if (routes->tables[i])
            memset(routes->tables[i]->exits, 0xff, sizeof routes->tables[i]->exits);
    for (uint32_t leg = 0; leg < 2 * topology->link_count; leg++) {
        const rb_switch_link *link = &topology->links[leg / 2];
        rb_route_table *table = routes->tables[leg % 2 ? link->b : link->a];
        uint32_t port = leg % 2 ? link->b_port : link->a_port;
        if (!table)
            continue;
        table->exits[port].leg = leg;
        table->exits[port].next = leg % 2 ? link->a : link->b;
    }
}

bool rb_routes_parse(const char *text, const char *origin, const rb_topology *topology,
                     rb_routes *routes, rb_error *error)
{
    reader in = {.topology = topology, .routes = routes};
    *routes = (rb_routes){0};
    if (!topology->switch_count || topology->hint)
        return rb_fail(error,
                       "%s: routes need the cabling too; give ibnetdiscover's output as --topology",
                       origin);
    if (!rb_lines_open(&in.lines, text, RB_ROUTES_MAX_BYTES, origin, error))
        return false;
    routes->switch_count = topology->switch_count;
    routes->tables = rb_alloc(routes->switch_count, sizeof(rb_route_table *));
    for (uint32_t i = 0; i < topology->switch_count; i++)
        *rb_lookup_slot(&in.switches, "%" PRIx64, topology->switches[i].guid) = i;
    RB_EACH (const rb_attachment, cable, topology->attachments, topology->attachment_count)
        *rb_lookup_slot(&in.lids, "%" PRIx64, cable->guid) = cable->lid;
    bool good = true;
    for (char *line; good && (line = rb_lines_next(&in.lines));)
        good = read_line(&in, line + (*line == '"'));
    if (good && !routes->table_count)
        good = rb_lines_fail(&in.lines, "%s",
                             in.any_heading
                                 ? "none of its switches is in the topology; make both files on "
                                   "the same fabric"
                                 : "there is no forwarding table; expected the output of dump_fts "
                                   "or ibroute");
    rb_lines_close(&in.lines);
    rb_lookup_free(&in.switches);
    rb_lookup_free(&in.lids);
    if (good)
        connect_tables(routes, topology);
    else
        rb_routes_free(routes);
    return good;
}

char *rb_routes_text(const rb_routes *routes, const rb_topology *topology)
{
    rb_text text = {0};
    for (uint32_t i = 0; i < routes->switch_count; i++) {
        const rb_route_table *table = routes->tables[i];
        if (!table)
            continue;
        uint32_t count = table->lid_count;
        while (count && !table->ports[count - 1])
            count--;
        RB_AUTO char *digits = rb_alloc(2 * (size_t)count + 1, 1);
        for (uint32_t at = 0; at < 2 * count; at++)
            digits[at] = "0123456789abcdef"[table->ports[at / 2] >> (at % 2 ? 0 : 4) & 15];
        rb_text_add(&text, SHORT_FORM "0x%016" PRIx64 " %s\n", topology->switches[i].guid, digits);
    }
    return rb_text_take(&text);
}

void rb_routes_free(rb_routes *routes)
{
    for (uint32_t i = 0; i < routes->switch_count; i++) {
        if (routes->tables[i])
            free(routes->tables[i]->ports);
        free(routes->tables[i]);
    }
    free(routes->tables);
    *routes = (rb_routes){0};
}
