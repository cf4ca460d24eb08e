/* What a signed report adds: its title and notes, the runs that it rests on, and what became of
 * each fault. */
#include "document.h"

#include "../words.h"
#include "rdmabench/report.h"

void rb_describe_notes(const rb_document *document, const char *notes)
{
    RB_AUTO char *copy = rb_strdup(notes ? notes : "");
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            document->paragraph(document, line);
}

void rb_describe_results(const rb_document *document, bool checksums)
{
    const rb_history *history = document->judgement->history;
    rb_table table = rb_table_new("rllrlll", "run|started|pattern|pairs|verdict|file|SHA-256");
    for (size_t i = 0; i < (history ? history->count : 1); i++) {
        const rb_result *result = history ? &history->results[i] : document->result;
        const rb_judgement *own = history ? &history->judgements[i] : document->judgement;
        rb_table_count(&table, history ? i + 1 : 0);
        rb_table_text(&table, rb_date_text(result->started_ms).text);
        rb_table_add(&table, "%s%s", rb_pattern_names[result->pattern],
                     rb_result_setting(result, "soak") ? ", soak" : "");
        rb_table_add(&table, "%" PRIu64, own->coverage.pairs_measured);
        rb_table_text(&table, rb_verdict_names[own->verdict]);
        rb_table_text(&table, result->file ? result->file : "not saved");
        rb_table_text(&table, checksums ? rb_result_checksum(result).text : "");
    }
    rb_document_table(document, NULL, &table);
}

static rb_label run_label(const rb_history *history, uint32_t run)
{
    return rb_label_of("%s (run %u)", rb_date_text(history->results[run].started_ms).text, run + 1);
}

void rb_describe_faults(const rb_document *document)
{
    const rb_history *history = document->judgement->history;
    rb_table table = rb_table_new("lllll", "state|was|what|found|repaired, or last seen");
    RB_EACH (const rb_fault, fault, history->faults, history->fault_count) {
        bool open = fault->repair_run == RB_NONE;
        RB_AUTO char *title =
            rb_finding_title(&history->results[fault->first_run],
                             &history->judgements[fault->first_run], fault->first);
        rb_table_text(&table, open ? "open" : "repaired");
        rb_table_text(&table, rb_severity_name(fault->first));
        rb_table_text(&table, title);
        rb_table_text(&table, run_label(history, fault->first_run).text);
        rb_table_text(&table, run_label(history, open ? fault->last_run : fault->repair_run).text);
    }
    if (history->fault_count)
        document->heading(document, "What was found, and what became of it");
    rb_document_table(document, NULL, &table);
}
