/* One self-contained page. All but its pictures is plain HTML, which needs no script. */
#include "../document/document.h"
#include "../words.h"
#include "rdmabench/report.h"

/* The files of this folder, embedded by the build. */
extern const unsigned char rb_page_html[], rb_page_css[], rb_page_js[], rb_maps_js[],
    rb_charts_js[];

static void put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    rb_put_markup(out, text);
    fprintf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

static void put_heading(const rb_document *document, const char *text)
{
    put_element(document->out, "h2", text);
}

static void put_paragraph(const rb_document *document, const char *text)
{
    put_element(document->out, "p", text);
}

static void put_table(const rb_document *document, const rb_table *table)
{
    static const char *const tags[2][2] = {{"th", "th class=\"figure\""},
                                           {"td", "td class=\"figure\""}};
    uint64_t used = 0;
    for (size_t column = 0; column < table->columns; column++)
        used |= (uint64_t)rb_table_uses(table, column) << column;
    fprintf(document->out, "<div class=\"table%s\"><table><thead>",
            table->count > 100 * table->columns ? " long" : "");
    for (size_t row = 0; row < table->count; row += table->columns) {
        fputs("<tr>", document->out);
        for (size_t column = 0; column < table->columns; column++)
            if (used >> column & 1)
                put_element(document->out, tags[row > 0][table->alignment[column] == 'r'],
                            table->cells[row + column]);
        fputs(row ? "</tr>" : "</tr></thead><tbody>", document->out);
    }
    fputs("</tbody></table></div>\n", document->out);
}

static void put_list(const rb_document *document, const char *heading, rb_strings list)
{
    if (!list.count)
        return;
    put_heading(document, heading);
    fputs("<ul>", document->out);
    for (size_t i = 0; i < list.count; i++)
        put_element(document->out, "li", list.items[i]);
    fputs("</ul>\n", document->out);
}

static void put_verdict(const rb_document *document)
{
    const rb_judgement *judgement = document->judgement;
    FILE *out = document->out;
    fprintf(out, "<header id=\"verdict\" class=\"%s\">", rb_verdict_names[judgement->verdict]);
    put_element(out, "h1", rb_verdict_headings[judgement->verdict]);
    put_element(out, "p", judgement->summary);
    fputs("</header>\n", out);
    if (judgement->finding_count)
        put_heading(document, "Findings");
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        fprintf(out, "<div class=\"finding %s\"><p class=\"tag\">%s &middot; %s &middot; ",
                rb_severity_name(finding), rb_severity_name(finding),
                rb_scope_names[finding->scope]);
        rb_put_markup(out, finding->check->kind);
        fputs("</p>", out);
        RB_AUTO char *text = rb_finding_text(document->result, judgement, finding);
        put_element(out, "p", text);
        put_element(out, "p class=\"advice\"", finding->check->remedy);
        fputs("</div>\n", out);
    }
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
    put_heading(document, "Command, versions and date");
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

static void put_body(const rb_document *document)
{
    const rb_judgement *judgement = document->judgement;
    put_verdict(document);
    put_list(document, "Not tested", judgement->gaps);
    put_heading(document, "Set-up");
    rb_describe_run(document);
    rb_describe_tests(document);
    rb_describe_events(document);
    put_list(document, "Limits applied", judgement->limits);
    put_list(document, "Remarks", judgement->remarks);
    put_provenance(document);
    put_heading(document, "Inventory");
    rb_describe_ports(document);
    put_heading(document, "Placement");
    rb_describe_placement(document);
}

/* Copies the template up to `marker`, and steps over that. */
static void copy_to(FILE *out, const char **page, const char *marker)
{
    const char *at = strstr(*page, marker);
    fwrite(*page, 1, (size_t)(at - *page), out);
    *page = at + strlen(marker);
}

void rb_write_html(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    const rb_document document = {out,           result,    judgement,      put_heading,
                                  put_paragraph, put_table, rb_html_matrix, rb_html_histogram,
                                  rb_html_curve};
    const char *page = (const char *)rb_page_html;
    copy_to(out, &page, "@TITLE@");
    fprintf(out, "%s, %s", rb_verdict_headings[judgement->verdict],
            rb_date_text(result->started_ms).text);
    copy_to(out, &page, "@STYLE@");
    fputs((const char *)rb_page_css, out);
    copy_to(out, &page, "@BODY@");
    put_body(&document);
    copy_to(out, &page, "@SCRIPT@");
    fprintf(out, "%s%s%s%s", rb_maps_js, rb_charts_js, rb_page_js, page);
}
