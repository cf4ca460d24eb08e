/* The report and the list of devices, for a terminal. */
#include "../document/document.h"
#include "../words.h"
#include "rdmabench/report.h"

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

static rb_document text_document(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    return (rb_document){out,       result,         judgement,     put_heading, put_paragraph,
                         put_table, rb_text_matrix, put_histogram, NULL};
}

/* These stay on one line each, however long, for grep. */
static void put_list(const rb_document *document, const char *heading, rb_strings list)
{
    if (list.count)
        put_heading(document, heading);
    for (size_t i = 0; i < list.count; i++)
        rb_say(document->out, "  %s", list.items[i]);
}

static void put_findings(const rb_document *document)
{
    const rb_judgement *judgement = document->judgement;
    if (judgement->finding_count)
        put_heading(document, "Findings");
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const rb_finding *finding = &judgement->findings[i];
        RB_AUTO char *text = rb_finding_text(document->result, judgement, finding);
        rb_say(document->out, "  %s  %s", rb_severity_name(finding), text);
        /* Advice that a run of findings shares follows the last of them. */
        if (i + 1 == judgement->finding_count ||
            strcmp(finding[1].check->remedy, finding->check->remedy) != 0)
            rb_say(document->out, "        Next: %s", finding->check->remedy);
    }
}

void rb_write_text(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_document document = text_document(out, result, judgement);
    rb_describe_run(&document);
    if (rb_endpoint_count(&result->cluster) <= 16)
        rb_describe_placement(&document);
    rb_describe_tests(&document);
    rb_describe_events(&document);
    put_list(&document, "Limits applied", judgement->limits);
    put_list(&document, "Remarks", judgement->remarks);
    put_list(&document, "Not tested", judgement->gaps);
    put_findings(&document);
    fputc('\n', out);
    rb_say(out, "%s: %s", rb_verdict_headings[judgement->verdict], judgement->summary);
}

void rb_write_devices(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_document document = text_document(out, result, judgement);
    rb_say(out, "== Ports");
    rb_describe_ports(&document);
    put_heading(&document, "Placement");
    rb_describe_placement(&document);
    put_list(&document, "Remarks", judgement->remarks);
    put_findings(&document);
}
