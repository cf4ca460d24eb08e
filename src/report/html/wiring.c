/* The switches, a row for each tier, and their cables, with the suspects marked. */
#include "page.h"

#include "rdmabench/report.h"

enum {
    WIDTH = 760,
    LEAST_PITCH = 11, /* a longer row scrolls */
    ROW_HEIGHT = 130,
    BOX_HEIGHT = 10,
    LABEL_ROOM = 140,
    LONGEST_LABEL = 20,
    LETTER_WIDTH = 6,
    MOST_SWITCHES = 2048,
    MOST_HEALTHY_LINES = 2000 /* more would hide the suspects */
};

typedef struct {
    double x, y, pitch;
    uint32_t row, hosts, bad_ports;
    bool suspect;
} box;

typedef struct {
    FILE *out;
    const rb_topology *topology;
    rb_lookup by_name;
    box *boxes;
    uint32_t width, height;
} drawing;

static box *box_named(const drawing *work, const char *name)
{
    uint32_t index = rb_lookup_get(&work->by_name, "%s", name);
    return index == RB_NONE ? NULL : &work->boxes[index];
}

static int by_name(const void *left, const void *right)
{
    return strverscmp((*(const rb_switch *const *)left)->name,
                      (*(const rb_switch *const *)right)->name);
}

static void lay_out(drawing *work)
{
    const rb_topology *topology = work->topology;
    RB_AUTO rb_switch_shape *shapes = rb_switch_shapes(topology);
    RB_AUTO const rb_switch **sorted = rb_alloc(topology->switch_count, sizeof(rb_switch *));
    uint32_t in_tier[RB_TOP_TIER + 1] = {0}, placed[RB_TOP_TIER + 1] = {0}, row_of[RB_TOP_TIER + 1],
                                   rows = 0;
    for (uint32_t i = 0; i < topology->switch_count; i++) {
        sorted[i] = &topology->switches[i];
        *rb_lookup_slot(&work->by_name, "%s", sorted[i]->name) = i;
        in_tier[shapes[i].tier]++;
    }
    work->width = WIDTH;
    for (uint32_t tier = 0; tier <= RB_TOP_TIER; tier++) {
        row_of[tier] = rows;
        rows += in_tier[tier] > 0;
        work->width = RB_MAX(work->width, LEAST_PITCH * in_tier[tier]);
    }
    work->height = 2 * LABEL_ROOM + (rows - 1) * ROW_HEIGHT;
    qsort(sorted, topology->switch_count, sizeof(rb_switch *), by_name);
    for (uint32_t i = 0; i < topology->switch_count; i++) {
        size_t index = (size_t)(sorted[i] - topology->switches);
        uint32_t tier = shapes[index].tier;
        double pitch = (double)work->width / in_tier[tier];
        work->boxes[index] = (box){(placed[tier]++ + 0.5) * pitch,
                                   work->height - LABEL_ROOM - row_of[tier] * ROW_HEIGHT, pitch,
                                   row_of[tier], .hosts = shapes[index].hosts};
    }
}

static void mark_suspects(const drawing *work, const rb_judgement *judgement)
{
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        /* Beyond the first, a wide finding's switches are only on the way. */
        uint32_t count =
            finding->at.place == RB_AT_CABLE ? finding->switch_count
            : finding->at.place == RB_AT_CORE
                ? 0
                : RB_MIN(finding->switch_count, finding->at.place == RB_AT_BLOCK ? 2U : 1U);
        for (uint32_t i = 0; i < count; i++) {
            box *own = box_named(work, finding->switches[i]);
            if (own && finding->scope == RB_SCOPE_PORT)
                own->bad_ports++;
            else if (own)
                own->suspect = true;
        }
    }
}

/* A cable within a row arches over it. */
static void put_line(FILE *out, const box *a, const box *b)
{
    if (a->row == b->row)
        fprintf(out, "M%.0f %.0fQ%.0f %.0f %.0f %.0f", a->x, a->y, (a->x + b->x) / 2,
                a->y - ROW_HEIGHT / 2.0, b->x, b->y);
    else
        fprintf(out, "M%.0f %.0fL%.0f %.0f", a->x, a->y, b->x, b->y);
}

/* One line stands for all cables between two switches. Returns whether all were drawn. */
static bool put_cables(const drawing *work)
{
    const rb_topology *topology = work->topology;
    rb_lookup drawn = {0};
    RB_AUTO uint32_t *lines = NULL;
    uint32_t count = 0;
    RB_EACH (const rb_switch_link, link, topology->links, topology->link_count) {
        uint32_t *slot =
            rb_lookup_slot(&drawn, "%u %u", RB_MIN(link->a, link->b), RB_MAX(link->a, link->b));
        if (*slot == RB_NONE)
            *slot = *RB_APPEND(lines, count) = (uint32_t)(link - topology->links);
    }
    fprintf(work->out, "<path class=\"cables\" opacity=\"%.2f\" d=\"",
            fmax(0.12, fmin(0.6, 6 / sqrt(count + 1))));
    RB_EACH (const uint32_t, index, lines, count) {
        const box *a = &work->boxes[topology->links[*index].a],
                  *b = &work->boxes[topology->links[*index].b];
        if (count <= MOST_HEALTHY_LINES || a->suspect || b->suspect)
            put_line(work->out, a, b);
    }
    fputs("\"/>\n", work->out);
    rb_lookup_free(&drawn);
    return count <= MOST_HEALTHY_LINES;
}

static void put_suspect_cables(const drawing *work, const rb_finding *finding)
{
    RB_EACH (const rb_cable, cable, finding->cables, finding->cable_count) {
        const box *a = box_named(work, cable->ends[0].name),
                  *b = box_named(work, cable->ends[1].name);
        if (!a || !b)
            continue;
        RB_AUTO char *name = rb_cable_text(cable);
        fprintf(work->out, "<path class=\"%s\" d=\"",
                finding->at.place == RB_AT_CABLE && finding->cable_count == 1 ? "faulty"
                                                                              : "candidate");
        put_line(work->out, a, b);
        fputs("\">", work->out);
        rb_put_element(work->out, "title", name);
        fputs("</path>\n", work->out);
    }
}

static void put_switch(const drawing *work, const box *own, const char *name)
{
    FILE *out = work->out;
    double width = fmin(own->pitch - 2, 60), y = own->y + (own->row ? -BOX_HEIGHT : BOX_HEIGHT + 4);
    size_t length = strlen(name);
    /* Names tend to differ at their ends. */
    const char *shown = name + (length > LONGEST_LABEL ? length - LONGEST_LABEL : 0);
    RB_AUTO rb_text title = {0};
    rb_text_add(&title, "%s: %u host port%s", name, own->hosts, rb_plural(own->hosts));
    if (own->bad_ports)
        rb_text_add(&title, ", %u with a finding", own->bad_ports);
    fprintf(out, "<g class=\"%s\">",
            own->suspect     ? "suspect"
            : own->bad_ports ? "bad-ports"
                             : "switch");
    rb_put_element(out, "title", title.data);
    fprintf(out, "<rect x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%d\"/>", own->x - width / 2,
            own->y - BOX_HEIGHT / 2.0, width, BOX_HEIGHT);
    if (own->pitch > LETTER_WIDTH * (double)(strlen(shown) + 2))
        fprintf(out, "<text text-anchor=\"middle\" x=\"%.0f\" y=\"%.0f\">", own->x,
                y + (own->row ? 0 : 4));
    else
        fprintf(out, "<text text-anchor=\"%s\" transform=\"translate(%.0f %.0f) rotate(-90)\">",
                own->row ? "start" : "end", own->x + 3, y);
    fputs(shown > name ? "&hellip;" : "", out);
    rb_put_markup(out, shown);
    fputs("</text></g>\n", out);
}

static void draw(const rb_document *document, drawing *work)
{
    const rb_topology *topology = work->topology;
    RB_AUTO box *boxes = rb_alloc(topology->switch_count, sizeof *boxes);
    work->boxes = boxes;
    lay_out(work);
    mark_suspects(work, document->judgement);
    fprintf(work->out,
            "<div class=\"wiring\"><svg role=\"img\" aria-label=\"Switches and cables\" "
            "viewBox=\"0 0 %u %u\" width=\"%u\">\n",
            work->width, work->height, work->width);
    bool whole = put_cables(work);
    RB_EACH (const rb_finding, finding, document->judgement->findings,
             document->judgement->finding_count)
        put_suspect_cables(work, finding);
    for (uint32_t i = 0; i < topology->switch_count; i++)
        put_switch(work, &boxes[i], topology->switches[i].name);
    fprintf(work->out,
            "</svg></div>\n<p>%u switches and %u cables between them, with the "
            "leaves at the bottom. "
            "A thick line is a faulty cable, and a dashed one a candidate. Their switches are "
            "filled; an outline marks a leaf "
            "with a finding on a host's port.%s</p>\n",
            topology->switch_count, topology->link_count,
            whole ? "" : " Only the cables of marked switches are drawn.");
}

void rb_draw_wiring(const rb_document *document)
{
    drawing work = {.out = document->out, .topology = &document->result->topology};
    if (work.topology->link_count) {
        document->heading(document, "Switches and cables");
        if (work.topology->switch_count <= MOST_SWITCHES)
            draw(document, &work);
        else
            fprintf(work.out, "<p>More than %d switches are not drawn.</p>\n", MOST_SWITCHES);
    }
    rb_lookup_free(&work.by_name);
}
