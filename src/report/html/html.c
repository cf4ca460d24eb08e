/* The report as a page. */
#include "page.h"

#include "../words.h"
#include "rdmabench/report.h"

static void put_list(const rb_document *document, const char *heading, rb_strings list)
{
    if (!list.count)
        return;
    document->heading(document, heading);
    fputs("<ul>", document->out);
    for (size_t i = 0; i < list.count; i++)
        rb_put_element(document->out, "li", list.items[i]);
    fputs("</ul>\n", document->out);
}

static void put_ticket(const rb_document *document, const rb_finding *finding)
{
    FILE *out = document->out;
    RB_AUTO char *title = rb_finding_title(document->result, document->judgement, finding);
    RB_AUTO char *evidence = rb_evidence_text(document->result, document->judgement, finding);
    fprintf(out, "<div class=\"finding %s\"><p class=\"tag\">%s &middot; %s &middot; ",
            rb_severity_name(finding), rb_severity_name(finding), rb_scope_names[finding->scope]);
    rb_put_markup(out, finding->check->kind);
    fputs("</p>", out);
    rb_put_element(out, "p class=\"headline\"", title);
    RB_EACH (const uint32_t, port, finding->ports, rb_ticket_ports(finding)) {
        RB_AUTO char *place = rb_place_text(document->result, document->judgement, *port);
        rb_put_element(out, "p class=\"where\"", place);
    }
    rb_put_element(out, "p class=\"seen\"", evidence);
    rb_put_element(out, "p class=\"advice\"", rb_advice(finding));
    fputs("</div>\n", out);
}

static void put_signatures(FILE *out)
{
    fputs("<div class=\"signatures\"><p>Delivered by, and date</p><p>Accepted by, and "
          "date</p></div>\n",
          out);
}

static void add_fact(rb_table *table, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    rb_table_text(table, name);
    rb_table_text(table, value);
}

static void put_provenance(const rb_document *document)
{
    const rb_result *result = document->result;
    rb_table table = rb_table_new("ll", "what|value");
    document->heading(document, "Command, versions and date");
    add_fact(&table, "command", result->command);
    add_fact(&table, "started", rb_date_text(result->started_ms).text);
    add_fact(&table, rb_ending_names[result->ending], rb_date_text(rb_last_time_ms(result)).text);
    add_fact(&table, "stopped by", result->stop_reason);
    add_fact(&table, "measured by rdmabench", result->version);
    add_fact(&table, "judged by rdmabench", PACKAGE_VERSION);
    add_fact(&table, "MPI", result->mpi_version);
    add_fact(&table, "clock", result->clock);
    for (size_t i = 0; i < RB_INPUTS; i++)
        add_fact(&table, rb_input_names[i], result->inputs[i].origin);
    rb_document_table(document, NULL, &table);
    table = rb_table_new("ll", "setting|as requested");
    for (size_t i = 0; i < result->setting_count; i++)
        add_fact(&table, result->settings[i].name, result->settings[i].value);
    rb_document_table(document, NULL, &table);
}

/* What is signed comes first, and the measurements after it. */
static void put_answer(const rb_document *document)
{
    const rb_judgement *judgement = document->judgement;
    rb_page_verdict(document, judgement->verdict, judgement->summary,
                    rb_result_setting(document->result, "note"));
    if (judgement->finding_count)
        document->heading(document, "Findings");
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        put_ticket(document, finding);
    put_list(document, "Not tested", judgement->gaps);
    if (judgement->history)
        rb_describe_faults(document);
    document->heading(document, "Set-up");
    rb_describe_run(document, true);
    if (judgement->history || document->result->file)
        rb_describe_results(document, true);
    rb_describe_spreads(document);
    put_list(document, "Limits applied", judgement->limits);
    put_list(document, "Remarks", judgement->remarks);
    if (judgement->history || rb_result_setting(document->result, "title"))
        put_signatures(document->out);
}

static void put_details(const rb_document *document)
{
    rb_draw_wiring(document);
    rb_describe_tests(document);
    rb_describe_port_results(document, true);
    rb_describe_events(document);
    put_provenance(document);
    document->heading(document, "Inventory");
    rb_describe_ports(document);
    document->heading(document, "Placement");
    rb_describe_placement(document);
}

void rb_write_html(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_document document = rb_html_document(out, result, judgement);
    const char *rest = rb_page_open(out, rb_result_setting(result, "title"), judgement->verdict,
                                    judgement->history ? result->ended_ms : result->started_ms);
    put_answer(&document);
    put_details(&document);
    rb_page_close(out, rest);
}
