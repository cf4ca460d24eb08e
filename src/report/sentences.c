/*
 * Puts a finding into words: what is blamed, then each piece of evidence as its check says it.
 *
 * In a check's `says`, {name} stands for a part of the evidence; add_part() has the names.
 * [one|other] gives the first choice whose parts are all known, or nothing.
 */
#include "words.h"

#include "rdmabench/report.h"

enum {
    MOST_SWITCHES_NAMED = 6,
    MOST_QUOTED = 4 /* counters or events of one port */
};

typedef struct {
    const rb_result *result;
    const rb_judgement *judgement;
    const rb_finding *finding;
    rb_text text;
} sentence;

/* `lead` opens a bracket, which this closes. */
static void add_switches(sentence *out, const char *lead, uint32_t first)
{
    const rb_finding *finding = out->finding;
    uint32_t end = RB_MIN(finding->switch_count, first + MOST_SWITCHES_NAMED);
    for (uint32_t i = first; i < end; i++)
        rb_text_add(&out->text, "%s%s", i > first ? ", " : lead, finding->switches[i]);
    if (finding->switch_count > end)
        rb_text_add(&out->text, " and %u more", finding->switch_count - end);
    rb_text_add(&out->text, "%s", end > first ? ")" : "");
}

/* An inferred group means nothing to the reader without its hosts. */
static void add_group(sentence *out, const char *lead, uint32_t group)
{
    const rb_cluster *cluster = &out->result->cluster;
    rb_text_add(&out->text, "%s%s", lead, out->judgement->group_names[group]);
    if (!out->judgement->inferred)
        return;
    RB_AUTO uint32_t *members = NULL;
    uint32_t count = 0;
    for (uint32_t port = 0; port < cluster->port_count; port++)
        if (out->judgement->group[port] == group)
            *RB_APPEND(members, count) = port;
    rb_text_add(&out->text, " (the switch of ");
    rb_list_ports(&out->text, cluster, members, count, true);
    rb_text_add(&out->text, ")");
}

static void add_port(sentence *out, uint32_t port)
{
    const char *name = rb_switch_name(out->judgement, port);
    rb_text_add(&out->text, "%s", rb_port_label(&out->result->cluster, port).text);
    if (name && !out->judgement->inferred)
        rb_text_add(&out->text, " (on switch %s%s%.0u)", name,
                    out->judgement->switch_port[port] ? " port " : "",
                    out->judgement->switch_port[port]);
}

char *rb_cable_text(const rb_cable *cable)
{
    rb_text text = {0};
    for (int i = 0; i < 2; i++)
        rb_text_add(&text, "%s%s%s%.0u", i ? " to " : "", cable->ends[i].name,
                    cable->ends[i].port ? " port " : "", cable->ends[i].port);
    return rb_text_take(&text);
}

static void add_cables(sentence *out, const char *lead)
{
    const rb_finding *finding = out->finding;
    uint32_t named = RB_MIN(finding->cable_count, (uint32_t)MOST_SWITCHES_NAMED);
    for (uint32_t i = 0; i < named; i++) {
        RB_AUTO char *name = rb_cable_text(&finding->cables[i]);
        rb_text_add(&out->text, "%s%s", i ? ", or " : lead, name);
    }
    if (finding->cable_count > named)
        rb_text_add(&out->text, ", or one of %u more", finding->cable_count - named);
}

static void add_culprit(sentence *out)
{
    const rb_cluster *cluster = &out->result->cluster;
    const rb_finding *finding = out->finding;
    rb_suspect at = finding->at;
    switch (at.place) {
    case RB_AT_PAIR:
        rb_text_add(&out->text, "%s with %s", rb_port_label(cluster, at.a).text,
                    rb_port_label(cluster, at.b).text);
        break;
    case RB_AT_PORT:
        add_port(out, at.a);
        break;
    case RB_AT_HOST:
    case RB_AT_HARDWARE:
        rb_text_add(&out->text, "%s%s", cluster->hosts[at.a].name,
                    at.place == RB_AT_HOST ? ", every port" : "");
        break;
    case RB_AT_CABLE:
        add_cables(out, "");
        break;
    case RB_AT_CABLES:
        rb_text_add(&out->text, "the cables between %s and other switches", *finding->switches);
        break;
    case RB_AT_BLOCK:
        add_group(out, "the links between ", at.a);
        add_group(out, " and ", at.b);
        add_switches(out, " (by way of ", 2);
        break;
    case RB_AT_CUT:
        add_group(out, "the uplinks of ", at.a);
        if (at.b > 1)
            rb_text_add(&out->text, " and the %u other leaf switches on its side", at.b - 1);
        if (finding->switch_count > 1)
            add_switches(out, " (the candidates join ", 0);
        break;
    case RB_AT_SWITCH:
        add_group(out, out->judgement->inferred ? "" : "switch ", at.a);
        break;
    case RB_AT_CORE:
        rb_text_add(&out->text, "the paths between leaf switches");
        add_switches(out, " (by way of ", 0);
        break;
    case RB_AT_FABRIC:
        rb_text_add(&out->text, "the whole fabric");
        break;
    case RB_AT_PORTS:
        rb_text_add(&out->text, "%u ports (", finding->port_count);
        rb_list_ports(&out->text, cluster, finding->ports, finding->port_count, false);
        rb_text_add(&out->text, ")");
        break;
    case RB_AT_RUN:
        break;
    }
}

static const char *flow_words(const rb_finding *finding, rb_direction direction)
{
    rb_place place = finding->at.place;
    static const char *const own[] = {"runs", "receives", "sends", "sends and receives"};
    static const char *const between[] = {"data moves", "data moves from the second to the first",
                                          "data moves from the first to the second",
                                          "data moves both ways"};
    static const char *const across[] = {"data moves", "data enters", "data leaves",
                                         "data moves both ways"};
    if (place == RB_AT_CABLE && finding->cable_count > 1 && direction != RB_BOTH_WAYS)
        return "data moves one way";
    if (place == RB_AT_PAIR || place == RB_AT_BLOCK || place == RB_AT_CABLE)
        return between[direction];
    return (place == RB_AT_CUT || place == RB_AT_CABLES || place == RB_AT_CORE ? across
                                                                               : own)[direction];
}

/* Each of these adds nothing, and returns false, where the value is unknown. */
static bool add_words(sentence *out, const char *words)
{
    rb_text_add(&out->text, "%s", words ? words : "");
    return words && *words;
}

static bool add_count(sentence *out, uint32_t count)
{
    rb_text_add(&out->text, "%.0u", count);
    return count;
}

/* A time or a rate gets three digits, and the unit that suits its size. */
static bool add_figure(sentence *out, double value, const char *unit)
{
    if (isnan(value))
        return false;
    bool rate = unit && !strcmp(unit, "Gb/s"), time = unit && !strcmp(unit, "us");
    if (rate && value < 1) {
        value *= 1e3;
        unit = "Mb/s";
    } else if (time && value >= 1e3) {
        value /= 1e3;
        unit = "ms";
    }
    if (unit && !strcmp(unit, "s"))
        rb_text_add(&out->text, "%.1f s", value);
    else if (rate || time)
        rb_text_add(&out->text, "%.*f %s", (value < 10) + (value < 100), value, unit);
    else
        rb_text_add(&out->text, unit && *unit == '%' ? "%.3g%%" : "%.0f", value);
    return true;
}

static bool add_pair(sentence *out, const rb_step *step, const rb_cell *cell)
{
    rb_pair flow = rb_flow(step, cell->src, cell->dst);
    rb_text_add(&out->text, "%s to %s", rb_worker_label(&out->result->cluster, flow.src).text,
                rb_worker_label(&out->result->cluster, flow.dst).text);
    return true;
}

static bool add_part(sentence *out, const rb_evidence *seen, const char *name)
{
#define IS(part) !strncmp(name, part "}", sizeof(part))
    const rb_step *step = seen->step == RB_NONE ? NULL : &out->result->steps[seen->step];
    if (IS("measured"))
        return add_figure(out, seen->measured, seen->unit);
    if (IS("expected") || IS("limit"))
        return add_figure(out, IS("limit") ? seen->limit : seen->expected, seen->unit);
    if (IS("percent"))
        return add_figure(out, 100 * seen->measured / seen->expected, NULL) && add_words(out, "%");
    if (IS("bit_error_rate"))
        return add_words(out, rb_label_of("%.1e", seen->bit_error_rate).text) &&
               !isnan(seen->bit_error_rate);
    if (IS("figure"))
        return add_words(out, seen->figure);
    if (IS("found") || IS("usual"))
        return add_words(out, IS("found") ? seen->found : seen->usual);
    if (IS("count") || IS("total"))
        return add_count(out, IS("count") ? seen->count : seen->total);
    if (IS("healthy"))
        return add_count(out, seen->healthy);
    if (IS("several") || IS("others")) /* the count, or all but one, where it is above 1 */
        return seen->count > 1 && add_count(out, seen->count - (IS("others")));
    if (IS("s")) /* the plural of what was measured */
        return add_words(out, seen->measured == 1 ? "" : "s");
    if (IS("flows")) /* "sends", "data enters" */
        return add_words(out, flow_words(out->finding, seen->direction));
    if (IS("when"))
        return add_words(out, rb_date_text(seen->time_ms).text) && seen->time_ms;
    if (IS("step"))
        return step && add_words(out, rb_step_title(step).text);
    if (IS("pair"))
        return step && seen->cell != RB_NONE &&
               add_pair(out, step, (rb_cell[]){rb_cell_at(step, seen->cell)});
    if (IS("ports"))
        rb_list_ports(&out->text, &out->result->cluster, out->finding->ports,
                      out->finding->port_count, false);
    return IS("ports");
#undef IS
}

static void add_says(sentence *out, const rb_evidence *evidence)
{
    size_t start = 0;  /* of the choice, in the text */
    bool known = true; /* all of its parts so far */
    for (const char *at = evidence->check->says; *at; at++) {
        if (*at == '{') {
            known &= add_part(out, evidence, at + 1);
            at += strcspn(at, "}");
        } else if (*at == '|' && known) {
            at += strcspn(at, "]");
        } else if (strchr("[|]", *at)) {
            if (*at != '[' && !known)
                out->text.data[out->text.length = start] = '\0';
            start = out->text.length;
            known = true;
        } else {
            rb_text_add(&out->text, "%c", *at);
        }
    }
}

/* Many data checks are repeated at once. */
static bool is_of_a_group(const rb_result *result, const rb_evidence *seen)
{
    if (seen->cell == RB_NONE || result->steps[seen->step].kind != RB_CHECK)
        return false;
    const rb_round *round =
        &result->rounds[rb_cell_at(&result->steps[seen->step], seen->cell).round];
    return round->phase == RB_RETEST && round->concurrent_pairs > 1;
}

/* How many pairs show the main evidence, and whether a retest bore it out. */
static void add_extent(sentence *out, const rb_evidence *main)
{
    const rb_finding *finding = out->finding;
    bool partners =
        finding->at.place == RB_AT_PORT && main->direction != RB_BOTH_WAYS &&
        (out->result->steps[main->step].kind != RB_BANDWIDTH || main->direction != RB_NO_DIRECTION);
    if (finding->at.place != RB_AT_PAIR && main->total) {
        if (main->count >= main->total)
            rb_text_add(&out->text, ", with %s%u", main->count > 1 ? "all " : "", main->count);
        else
            rb_text_add(&out->text, ", with at least %u of %u", main->count, main->total);
        rb_text_add(&out->text, " %s%s", partners ? "partner" : "pair", rb_plural(main->total));
    }
    if (main->healthy)
        rb_text_add(&out->text, " that cross %s, while %u that do not are healthy",
                    finding->at.place == RB_AT_CABLE && finding->cable_count == 1 ? "it" : "them",
                    main->healthy);
    bool confirmed = false;
    RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count)
        confirmed |= evidence->confirmed > 0;
    if (!main->check->sticky)
        add_words(out, !confirmed                         ? "; not retested"
                       : is_of_a_group(out->result, main) ? "; confirmed"
                                                          : "; confirmed alone");
}

char *rb_culprit_text(const rb_result *result, const rb_judgement *judgement,
                      const rb_finding *finding)
{
    sentence out = {result, judgement, finding, {0}};
    add_culprit(&out);
    return rb_text_take(&out.text);
}

char *rb_finding_title(const rb_result *result, const rb_judgement *judgement,
                       const rb_finding *finding)
{
    sentence out = {result, judgement, finding, {0}};
    if (finding->at.place == RB_AT_PORT) /* a ticket gives its switch below */
        add_words(&out, rb_port_label(&result->cluster, finding->at.a).text);
    else
        add_culprit(&out);
    rb_text_add(&out.text, "%s%s", out.text.length ? ": " : "", rb_headline(finding).text);
    return rb_text_take(&out.text);
}

char *rb_evidence_text(const rb_result *result, const rb_judgement *judgement,
                       const rb_finding *finding)
{
    sentence out = {result, judgement, finding, {0}};
    size_t alike = 0; /* earlier pieces of this check and port */
    RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count) {
        bool main = evidence == finding->evidence;
        bool repeats = !main && evidence->port != RB_NONE && evidence->port == evidence[-1].port &&
                       evidence->check == evidence[-1].check;
        alike = repeats ? alike + 1 : 0;
        if (alike >= MOST_QUOTED)
            continue;
        if (!main)
            add_words(&out, repeats ? ", " : "; ");

        add_says(&out, evidence);
        if (!evidence->check->needs)
            continue;
        rb_text_add(&out.text, " in %s", rb_step_title(&result->steps[evidence->step]).text);
        if (main)
            add_extent(&out, evidence);
        if (evidence->found)
            rb_text_add(&out.text, " (%s)", evidence->found);
    }
    if (finding->at.place == RB_AT_CABLE && finding->cable_count > 1)
        add_words(&out, "; no measurement has told these cables apart");
    else if (finding->at.place != RB_AT_CABLE && finding->at.place != RB_AT_CABLES)
        add_cables(&out, finding->scope == RB_SCOPE_LINK ? "; the cable may be "
                                                         : "; it may instead be the cable from ");
    return rb_text_take(&out.text);
}

char *rb_finding_text(const rb_result *result, const rb_judgement *judgement,
                      const rb_finding *finding)
{
    sentence out = {result, judgement, finding, {0}};
    RB_AUTO char *evidence = rb_evidence_text(result, judgement, finding);
    add_culprit(&out);
    rb_text_add(&out.text, "%s%s", out.text.length ? ": " : "", evidence);
    return rb_text_take(&out.text);
}
