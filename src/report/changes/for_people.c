/* A comparison as text, and as a page. */
#include "changes.h"

#include "../html/page.h"
#include "../text/terminal.h"

enum {
    MOST_PORTS_IN_TEXT = 32,
    MOST_RUNS_IN_TEXT = 8,
    MOST_RUNS_ON_A_PAGE = 12,
    MOST_PLAIN_LINES = 256 /* of a plot; the notable ports are always drawn */
};

static void put_heading(const rb_document *document, const rb_changes *changes,
                        const rb_series *series)
{
    bool latency = series->step.kind == RB_LATENCY;
    rb_text text = {0};
    document->heading(document, rb_series_title(series).text);
    rb_text_add(&text, "Each port with its third best partner%s.",
                latency ? "; on shared cores, the minimum" : "");
    if (!changes->two)
        rb_text_add(&text, " A decline is over %.3g%%", 100 * series->margin);
    if (!changes->two)
        rb_text_add(&text, latency ? " and %.2g us." : ".", series->floor_us);
    rb_document_paragraph(document, &text);
}

static void put_figures(const rb_document *document, const rb_changes *changes)
{
    const rb_trend *trend = changes->trend;
    bool repairs = changes->two && changes->two->of_repairs;
    bool all = changes->verbose || (trend->roll.count <= MOST_PORTS_IN_TEXT && !repairs);
    RB_EACH (const rb_series, series, trend->series, trend->series_count) {
        bool any = all;
        for (uint32_t port = 0; !any && port < trend->roll.count; port++)
            any = rb_is_notable(trend, series, port);
        if (any)
            put_heading(document, changes, series);
        rb_describe_series(document, trend, series, all, MOST_RUNS_IN_TEXT);
    }
    if (!all)
        rb_say(document->out, "For every port, add --verbose, or --csv FILE.");
}

void rb_write_changes(FILE *out, const rb_changes *changes)
{
    rb_document document = rb_text_document(out, NULL, NULL);
    if (!changes->quiet) {
        rb_describe_notes(&document, changes->title);
        rb_describe_notes(&document, changes->notes);
        if (changes->two)
            rb_describe_two_runs(&document, changes->two);
        else
            rb_describe_trend_runs(&document, changes->trend, false);
        put_figures(&document, changes);
    }
    size_t count;
    rb_change *list = rb_list_changes(changes, &count);
    bool headed = false;
    RB_EACH (const rb_change, change, list, count) {
        /* Each step's section has those of two runs. */
        if (changes->two && !changes->quiet && !strcmp(change->fate, "declined"))
            continue;
        if (!headed)
            document.heading(&document, "Findings");
        headed = true;
        rb_say(out, "  %-6s  %s  %s", change->fate, change->fails ? "fail" : "warn",
               change->message);
    }
    rb_changes_free(list, count);
    fputc('\n', out);
    rb_say(out, "%s: %s", rb_verdict_headings[rb_changes_verdict(changes)],
           rb_changes_summary(changes).text);
}

static void put_plot(FILE *out, const rb_trend *trend, const rb_series *series)
{
    rb_emitter json = rb_open_picture(out, "trend");
    rb_emit_text(&json, "title", rb_series_title(series).text);
    rb_emit_open(&json, "dates", '[');
    RB_EACH (const rb_trend_run, run, trend->runs, trend->run_count)
        rb_emit_text(&json, NULL, rb_date_text(run->started_ms).text);
    rb_emit_close(&json, ']');
    rb_emit_open(&json, "ports", '[');
    uint32_t every = (trend->roll.count + MOST_PLAIN_LINES - 1) / MOST_PLAIN_LINES;
    for (uint32_t port = 0; port < trend->roll.count; port++) {
        bool notable = rb_is_notable(trend, series, port);
        if (!notable && port % every)
            continue;
        rb_emit_open(&json, NULL, '{');
        rb_emit_text(&json, "name", rb_roll_label(trend, port).text);
        rb_emit_flag(&json, "notable", notable);
        rb_emit_open(&json, "levels", '[');
        for (uint32_t run = 0; run < trend->run_count; run++)
            rb_emit_figure(&json, NULL, rb_trend_level(trend, series, run, port));
        rb_emit_close(&json, ']');
        rb_emit_close(&json, '}');
    }
    rb_emit_close(&json, ']');
    rb_close_picture(&json);
}

void rb_write_changes_html(FILE *out, const rb_changes *changes)
{
    const rb_trend *trend = changes->trend;
    rb_document document = rb_html_document(out, NULL, NULL);
    rb_verdict verdict = rb_changes_verdict(changes);
    const char *rest =
        rb_page_open(out, changes->title, verdict, trend->runs[trend->run_count - 1].started_ms);
    rb_page_verdict(&document, verdict, rb_changes_summary(changes).text, changes->notes);
    size_t count;
    rb_change *list = rb_list_changes(changes, &count);
    if (count)
        document.heading(&document, "Findings");
    RB_EACH (const rb_change, change, list, count) {
        fprintf(out, "<div class=\"finding %s\">",
                !strcmp(change->fate, "gone") ? "pass"
                : change->fails               ? "fail"
                                              : "warn");
        rb_put_element(out, "p class=\"tag\"",
                       rb_label_of("%s: %s", change->fate, change->fails ? "fail" : "warn").text);
        rb_put_element(out, "p", change->message);
        fputs("</div>\n", out);
    }
    rb_changes_free(list, count);
    RB_EACH (const rb_series, series, trend->series, trend->series_count) {
        put_heading(&document, changes, series);
        put_plot(out, trend, series);
        rb_describe_series(&document, trend, series,
                           changes->verbose || trend->roll.count <= MOST_PLAIN_LINES,
                           MOST_RUNS_ON_A_PAGE);
    }
    document.heading(&document, "Results");
    rb_describe_trend_runs(&document, trend, true);
    rb_page_close(out, rest);
}
