/* Draws a document for a terminal, and the findings that every text ends with. */
#include "terminal.h"

enum {
    LONGEST_REASON = 160
};

static void put_heading(const rb_document *document, const char *text)
{
    fputc('\n', document->out);
    rb_say(document->out, "== %s", text);
}

/* Breaks a line after a sentence where it can, else after a comma, else between words. */
static size_t line_length(const char *text)
{
    static const char *const ends[] = {".", ",;", NULL};
    if (strnlen(text, RB_TEXT_COLUMNS + 1) <= RB_TEXT_COLUMNS)
        return strlen(text);
    for (size_t kind = 0; kind < RB_COUNT(ends); kind++)
        for (size_t at = RB_TEXT_COLUMNS; at > RB_TEXT_COLUMNS / 3; at--)
            if (text[at] == ' ' && (!ends[kind] || strchr(ends[kind], text[at - 1])))
                return at;
    return RB_TEXT_COLUMNS + strcspn(text + RB_TEXT_COLUMNS, " ");
}

static void put_paragraph(const rb_document *document, const char *text)
{
    while (*text) {
        size_t length = line_length(text);
        rb_say(document->out, "%.*s", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

static void put_table(const rb_document *document, const rb_table *table)
{
    RB_AUTO int *widths = rb_alloc(table->columns, sizeof *widths);
    for (size_t column = 0; column < table->columns; column++) {
        if (!rb_table_uses(table, column))
            continue;
        for (size_t i = column; i < table->count; i += table->columns)
            widths[column] = RB_MAX(widths[column], (int)rb_text_width(table->cells[i]));
    }
    rb_text line = {0};
    for (size_t row = 0; row < table->count; row += table->columns) {
        for (size_t column = 0; column < table->columns; column++) {
            if (!widths[column])
                continue;
            rb_text_add(&line, "  ");
            rb_text_pad(&line, table->cells[row + column],
                        table->alignment[column] == 'l' ? -widths[column] : widths[column]);
        }
        rb_text_flush(document->out, &line);
    }
}

static void put_histogram(const rb_document *document, const rb_step *step)
{
    static const char bar[] = "##################################################";
    double total = 0, most = 0, so_far = 0;
    for (size_t bin = 0; bin < RB_HISTOGRAM_BINS; bin++) {
        total += (double)step->histogram[bin];
        most = fmax(most, (double)step->histogram[bin]);
    }
    if (total == 0)
        return;
    rb_say(document->out, "Histogram of the sweep's samples at %s:", rb_size_text(step->size).text);
    rb_table table = rb_table_new("rrrrl", "from us|to us|samples|so far|");
    for (size_t bin = 0; bin < RB_HISTOGRAM_BINS; bin++) {
        double count = (double)step->histogram[bin];
        if (count == 0)
            continue;
        so_far += count;
        rb_table_figure(&table, rb_bin_start_us(bin));
        rb_table_figure(&table, rb_bin_start_us(bin + 1));
        rb_table_count(&table, step->histogram[bin]);
        rb_table_add(&table, "%.3f%%", 100 * (so_far / total));
        rb_table_add(&table, "%.*s", (int)ceil(count / most * (double)strlen(bar)), bar);
    }
    rb_document_table(document, NULL, &table);
}

rb_document rb_text_document(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    return (rb_document){out,       result,         judgement,     put_heading, put_paragraph,
                         put_table, rb_text_matrix, put_histogram, NULL,        RB_TEXT_COLUMNS};
}

void rb_text_list(const rb_document *document, const char *heading, rb_strings list)
{
    if (list.count)
        put_heading(document, heading);
    for (size_t i = 0; i < list.count; i++)
        rb_say(document->out, "  %s", list.items[i]);
}

static void put_ticket(const rb_document *document, const rb_finding *finding)
{
    RB_AUTO char *title = rb_finding_title(document->result, document->judgement, finding);
    RB_AUTO char *evidence = rb_evidence_text(document->result, document->judgement, finding);
    rb_say(document->out, "  %s  %s", rb_severity_name(finding), title);
    RB_EACH (const uint32_t, port, finding->ports, rb_ticket_ports(finding)) {
        RB_AUTO char *place = rb_place_text(document->result, document->judgement, *port);
        rb_say(document->out, "        Where: %s", place);
    }
    rb_say(document->out, "        Seen: %s", evidence);
    rb_say(document->out, "        Next: %s", rb_advice(finding));
}

void rb_text_findings(const rb_document *document)
{
    const rb_judgement *judgement = document->judgement;
    if (judgement->finding_count)
        put_heading(document, "Findings");
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        put_ticket(document, finding);
}

/* A check's last line serves as a drain reason, so it names the faults themselves. */
static rb_label name_faults(const rb_document *document)
{
    const rb_judgement *judgement = document->judgement;
    RB_AUTO rb_text text = {0};
    size_t more = 0;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        RB_AUTO char *title = rb_finding_title(document->result, judgement, finding);
        if (finding->fails && !more &&
            (!text.length || text.length + strlen(title) < LONGEST_REASON))
            rb_text_add(&text, "%s%s", text.length ? "; " : "", title);
        else
            more += finding->fails;
    }
    if (more)
        rb_text_add(&text, "; and %zu more", more);
    return rb_label_of("%s", text.data);
}

void rb_text_conclusion(const rb_document *document)
{
    const rb_judgement *judgement = document->judgement;
    rb_text_list(document, "Not tested", judgement->gaps);
    rb_text_findings(document);
    fputc('\n', document->out);
    bool as_reason =
        judgement->verdict == RB_FAIL && rb_patterns[document->result->pattern].own_host;
    rb_say(document->out, "%s: %s", rb_verdict_headings[judgement->verdict],
           as_reason ? name_faults(document).text : judgement->summary);
}
