/* Builds tables and paragraphs, and hands them to whoever draws them. */
#include "document.h"

#include "../words.h"

rb_table rb_table_new(const char *alignment, const char *headings)
{
    rb_table table = {.alignment = alignment, .columns = strlen(alignment)};
    for (size_t i = 0; i < table.columns; i++) {
        size_t length = strcspn(headings, "|");
        rb_table_add(&table, "%.*s", (int)length, headings);
        headings += length + (headings[length] == '|');
    }
    return table;
}

void rb_table_text(rb_table *table, const char *text)
{
    *RB_APPEND(table->cells, table->count) = rb_strdup(text);
}

void rb_table_add(rb_table *table, const char *format, ...)
{
    char text[1024];
    RB_WITH_ARGUMENTS(vsnprintf(text, sizeof text, format, arguments));
    rb_table_text(table, text);
}

void rb_table_figure(rb_table *table, double figure)
{
    rb_table_text(table, rb_figure_text(figure).text);
}

void rb_table_count(rb_table *table, uint64_t count)
{
    rb_table_add(table, "%.0" PRIu64, count);
}

void rb_table_pair(rb_table *table, const rb_summary *summary, const rb_cell *cell)
{
    rb_pair flow = rb_flow(summary->step, cell->src, cell->dst);
    rb_table_add(table, "%s %s %s", rb_row_label(summary->result, flow.src).text,
                 summary->step->kind == RB_BANDWIDTH ? "->" : "<->",
                 rb_row_label(summary->result, flow.dst).text);
}

bool rb_table_uses(const rb_table *table, size_t column)
{
    for (size_t i = table->columns + column; i < table->count; i += table->columns)
        if (*table->cells[i])
            return true;
    return false;
}

void rb_document_table(const rb_document *document, const char *caption, rb_table *table)
{
    if (table->count > table->columns && caption)
        document->paragraph(document, caption);
    if (table->count > table->columns)
        document->table(document, table);
    rb_strings_free(&(rb_strings){table->cells, table->count});
}

void rb_document_paragraph(const rb_document *document, rb_text *text)
{
    if (text->length)
        document->paragraph(document, text->data);
    free(rb_text_take(text));
}

rb_label rb_row_label(const rb_result *result, uint32_t worker)
{
    const rb_worker *own = &result->cluster.workers[worker];
    const rb_port_info *port = &rb_port_of(&result->cluster, worker)->info;
    return rb_label_of("%u %s %s%s%.0u", worker, result->cluster.hosts[own->host].name,
                       port->device, port->number > 1 ? ":" : "",
                       port->number > 1 ? port->number : 0);
}
