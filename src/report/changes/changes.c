/* The findings and tables of a comparison, in words. */
#include "changes.h"

rb_label rb_series_title(const rb_series *series)
{
    static const char *const ways[] = {"", " in", " out"};
    return rb_label_of("%s%s, %s%s", rb_step_title(&series->step).text,
                       series->step.role == RB_LOADED ? " under load" : "",
                       rb_step_unit(&series->step), ways[series->direction]);
}

rb_label rb_roll_label(const rb_trend *trend, uint32_t port)
{
    return rb_found_label(trend->roll.ports[port].host, &trend->roll.ports[port].found.port);
}

double rb_change_pct(const rb_trend *trend, const rb_series *series, uint32_t port)
{
    double first = NAN;
    for (uint32_t run = 0; run + 1 < trend->run_count && isnan(first); run++)
        first = rb_trend_level(trend, series, run, port);
    return 100 * (rb_trend_level(trend, series, trend->run_count - 1, port) / first - 1);
}

bool rb_is_notable(const rb_trend *trend, const rb_series *series, uint32_t port)
{
    RB_EACH (const rb_trend_run, run, trend->runs, trend->run_count)
        if (port < run->port_count && run->fails[port])
            return true;
    return series->declined ? series->declined[port]
                            : !trend->runs[trend->run_count - 1].chosen &&
                                  fabs(rb_change_pct(trend, series, port)) > 100 * series->margin;
}

static void add_findings(rb_change **list, size_t *count, const rb_side *side, bool with_still)
{
    static const char *const fates[] = {"still", "new", "gone", "unseen"};
    for (size_t i = 0; i < side->judgement.finding_count; i++) {
        const rb_finding *finding = &side->judgement.findings[i];
        if (with_still || side->fates[i] != RB_STILL)
            *RB_APPEND(*list, *count) = (rb_change){
                fates[side->fates[i]], finding->fails, finding->scope, finding->check->kind,
                rb_finding_text(side->result, &side->judgement, finding)};
    }
}

static void add_decline(rb_text *text, const rb_trend *trend, const rb_decline *decline)
{
    const rb_series *series = &trend->series[decline->series];
    rb_text_add(text, "%s: ", rb_series_title(series).text);
    if (isnan(decline->now))
        rb_text_add(text, "it read %s, and now fails with no figure",
                    rb_figure_text(decline->usual).text);
    else
        rb_text_add(text, "from %s to %s (%+.0f%%)", rb_figure_text(decline->usual).text,
                    rb_figure_text(decline->now).text, 100 * (decline->now / decline->usual - 1));
}

/* One for each port, whatever the number of its figures. */
static void add_declines(rb_change **list, size_t *count, const rb_trend *trend)
{
    RB_AUTO bool *done = rb_alloc(trend->decline_count, sizeof *done);
    for (uint32_t first = 0; first < trend->decline_count; first++) {
        uint32_t port = trend->declines[first].port;
        rb_text text = {0};
        for (uint32_t i = first; !done[first] && i < trend->decline_count; i++) {
            if (trend->declines[i].port != port)
                continue;
            if (i == first)
                rb_text_add(&text, "%s: ",
                            port == RB_NONE ? "the whole fabric" : rb_roll_label(trend, port).text);
            else
                rb_text_add(&text, "; ");
            add_decline(&text, trend, &trend->declines[i]);
            done[i] = i != first;
        }
        if (text.length)
            *RB_APPEND(*list, *count) =
                (rb_change){"declined", true, port == RB_NONE ? RB_SCOPE_FABRIC : RB_SCOPE_PORT,
                            "regression", text.data};
    }
}

rb_change *rb_list_changes(const rb_changes *changes, size_t *count)
{
    rb_change *list = NULL;
    *count = 0;
    if (!changes->two) {
        add_declines(&list, count, changes->trend);
        add_findings(&list, count, &changes->trend->last, false);
        return list;
    }
    const rb_side *after = &changes->two->after;
    add_findings(&list, count, after, true);
    add_findings(&list, count, &changes->two->before, false);
    RB_EACH (const rb_finding, finding, after->behind.findings, after->behind.finding_count)
        *RB_APPEND(list, *count) =
            (rb_change){"declined", true, finding->scope, finding->check->kind,
                        rb_finding_text(after->result, &after->behind, finding)};
    return list;
}

void rb_changes_free(rb_change *list, size_t count)
{
    RB_EACH (rb_change, change, list, count)
        free(change->message);
    free(list);
}

rb_verdict rb_changes_verdict(const rb_changes *changes)
{
    return changes->two ? changes->two->verdict : changes->trend->verdict;
}

static void sum_up_two(rb_text *text, const rb_comparison *runs)
{
    if (runs->regressions)
        rb_text_add(text, "%zu regression%s", runs->regressions, rb_plural(runs->regressions));
    else if (!runs->shared)
        rb_text_add(text, "the runs have no measurement in common");
    else
        rb_text_add(text, "no regression%s",
                    runs->doubtful     ? " in what could be compared"
                    : runs->of_repairs ? " in the pairs that were measured again"
                                       : "");
    if (runs->improvements)
        rb_text_add(text, ", %zu improvement%s", runs->improvements, rb_plural(runs->improvements));
}

static void sum_up_trend(rb_text *text, const rb_changes *changes)
{
    const rb_trend *trend = changes->trend;
    size_t count = 0, fresh = 0;
    rb_change *list = NULL;
    add_declines(&list, &count, trend);
    rb_changes_free(list, count);
    for (size_t i = 0; i < trend->last.judgement.finding_count; i++)
        fresh += trend->last.fates[i] == RB_NEW;
    if (fresh)
        rb_text_add(text, "%zu new failure%s and ", fresh, rb_plural(fresh));
    if (count)
        rb_text_add(text, "%zu decline%s", count, rb_plural(count));
    else
        rb_text_add(text, trend->compared ? "no decline" : "no figure could be compared");
    rb_text_add(text, " on %u port%s over %u runs", trend->roll.count, rb_plural(trend->roll.count),
                trend->run_count);
    if (trend->lacking_count)
        rb_text_add(text, "; the last run lacks figures of %u port%s", trend->lacking_count,
                    rb_plural(trend->lacking_count));
    else if (trend->runs[trend->run_count - 1].verdict == RB_INCOMPLETE)
        rb_text_add(text, "; the last run is incomplete");
}

rb_label rb_changes_summary(const rb_changes *changes)
{
    const rb_trend *trend = changes->trend;
    RB_AUTO rb_text text = {0};
    if (changes->two)
        sum_up_two(&text, changes->two);
    else
        sum_up_trend(&text, changes);
    bool still = rb_changes_verdict(changes) != RB_FAIL &&
                 trend->runs[trend->run_count - 1].verdict == RB_FAIL;
    return rb_label_of("%s%s", text.data, still ? "; the fabric still fails" : "");
}

void rb_describe_trend_runs(const rb_document *document, const rb_trend *trend, bool checksums)
{
    rb_table table = rb_table_new("rllll", "run|started|verdict|file|SHA-256");
    RB_EACH (const rb_trend_run, run, trend->runs, trend->run_count) {
        rb_table_count(&table, (uint64_t)(run - trend->runs) + 1);
        rb_table_text(&table, rb_date_text(run->started_ms).text);
        rb_table_text(&table, rb_verdict_names[run->verdict]);
        rb_table_text(&table, run->file);
        rb_table_text(&table, checksums ? run->sha256 : "");
    }
    rb_document_table(document, NULL, &table);
    rb_listing lacking = {0};
    rb_text text = {0};
    RB_EACH (const uint32_t, port, trend->lacking, trend->lacking_count)
        rb_listing_add(&lacking, rb_roll_label(trend, *port).text);
    if (trend->lacking_count)
        rb_text_add(&text, "The last run lacks figures of ");
    rb_listing_end(&lacking, &text);
    rb_document_paragraph(document, &text);
}

void rb_describe_series(const rb_document *document, const rb_trend *trend, const rb_series *series,
                        bool all, uint32_t most_runs)
{
    uint32_t runs = trend->run_count, shown = RB_MIN(runs, most_runs);
    RB_AUTO rb_text headings = {0};
    RB_AUTO rb_text alignment = {0};
    rb_text_add(&headings, "port");
    rb_text_add(&alignment, "l");
    for (uint32_t i = 0; i < shown; i++) {
        rb_text_add(&headings, "|%s",
                    runs == 2 ? (i ? "after" : "before")
                              : rb_label_of("run %u", i ? runs - shown + i + 1 : 1).text);
        rb_text_add(&alignment, "r");
    }
    rb_text_add(&headings, "|change|");
    rb_text_add(&alignment, "rl");
    rb_table table = rb_table_new(alignment.data, headings.data);
    for (uint32_t port = 0; port < trend->roll.count; port++) {
        if (!all && !rb_is_notable(trend, series, port))
            continue;
        rb_table_text(&table, rb_roll_label(trend, port).text);
        for (uint32_t i = 0; i < shown; i++) {
            uint32_t run = i ? runs - shown + i : 0;
            double level = rb_trend_level(trend, series, run, port);
            bool failed = port < trend->runs[run].port_count && trend->runs[run].fails[port];
            rb_table_text(&table, !isnan(level) ? rb_figure_text(level).text
                                  : failed      ? "failed"
                                                : "-");
        }
        double change = rb_change_pct(trend, series, port);
        rb_table_add(&table, isnan(change) ? "%.0s" : "%s",
                     rb_label_of("%+.1f%%", fabs(change) < 0.05 ? 0 : change).text);
        rb_table_text(&table, series->declined && series->declined[port] ? "declined" : "");
    }
    rb_document_table(document, NULL, &table);
}
