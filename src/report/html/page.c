/* One self-contained page. All but its pictures is plain HTML, which needs no script. */
#include "page.h"

#include "../words.h"

/* The files of this folder, embedded by the build. */
extern const unsigned char rb_page_html[], rb_page_css[], rb_page_js[], rb_maps_js[],
    rb_charts_js[];

void rb_put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    rb_put_markup(out, text);
    fprintf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

static void put_heading(const rb_document *document, const char *text)
{
    rb_put_element(document->out, "h2", text);
}

static void put_paragraph(const rb_document *document, const char *text)
{
    rb_put_element(document->out, "p", text);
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
                rb_put_element(document->out, tags[row > 0][table->alignment[column] == 'r'],
                               table->cells[row + column]);
        fputs(row ? "</tr>" : "</tr></thead><tbody>", document->out);
    }
    fputs("</tbody></table></div>\n", document->out);
}

/* Copies the template up to `marker`, and steps over that. */
static void copy_to(FILE *out, const char **page, const char *marker)
{
    const char *at = strstr(*page, marker);
    fwrite(*page, 1, (size_t)(at - *page), out);
    *page = at + strlen(marker);
}

rb_document rb_html_document(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    return (rb_document){out,       result,         judgement,         put_heading,   put_paragraph,
                         put_table, rb_html_matrix, rb_html_histogram, rb_html_curve, 0};
}

const char *rb_page_open(FILE *out, const char *title, rb_verdict verdict, uint64_t time_ms)
{
    const char *page = (const char *)rb_page_html;
    copy_to(out, &page, "@TITLE@");
    rb_put_markup(out, title ? title : "");
    fprintf(out, "%s%s, %s", title ? ": " : "", rb_verdict_headings[verdict],
            rb_date_text(time_ms).text);
    copy_to(out, &page, "@STYLE@");
    fputs((const char *)rb_page_css, out);
    copy_to(out, &page, "@BODY@");
    if (title)
        rb_put_element(out, "p id=\"title\"", title);
    return page;
}

void rb_page_verdict(const rb_document *document, rb_verdict verdict, const char *summary,
                     const char *notes)
{
    FILE *out = document->out;
    fprintf(out, "<header id=\"verdict\" class=\"%s\">", rb_verdict_names[verdict]);
    rb_put_element(out, "h1", rb_verdict_headings[verdict]);
    rb_put_element(out, "p", summary);
    fputs("</header>\n", out);
    rb_describe_notes(document, notes);
}

void rb_page_close(FILE *out, const char *rest)
{
    copy_to(out, &rest, "@SCRIPT@");
    fprintf(out, "%s%s%s%s", rb_maps_js, rb_charts_js, rb_page_js, rest);
}
