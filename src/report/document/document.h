/* The report for people, as headings, paragraphs, tables and pictures. Text and HTML draw it. */
#pragma once

#include "../summary/summary.h"

/* Row by row; the first row is the heading. */
typedef struct {
    const char *alignment; /* 'l' or 'r' for each column */
    size_t columns;
    char **cells;
    size_t count;
} rb_table;

typedef struct rb_document rb_document;
struct rb_document {
    FILE *out;
    const rb_result *result;
    const rb_judgement *judgement;
    void (*heading)(const rb_document *, const char *text);
    void (*paragraph)(const rb_document *, const char *text);
    void (*table)(const rb_document *, const rb_table *table);
    void (*matrix)(const rb_document *, const rb_summary *summary);
    void (*histogram)(const rb_document *, const rb_step *step);
    void (*curve)(const rb_document *, const rb_summary *by_size, size_t count); /* or NULL */
    size_t columns;                                                              /* of a terminal */
};

/* The pictures: text/heat_map.c draws for a terminal, and html/pictures.c for the page. */
#define RB_TEXT_COLUMNS 100
void rb_text_matrix(const rb_document *document, const rb_summary *summary);
/* Without blank lines around it. */
void rb_text_bare_matrix(const rb_document *document, const rb_summary *summary);
bool rb_text_matrix_has_numbers(const rb_document *document, const rb_step *step);
void rb_html_matrix(const rb_document *document, const rb_summary *summary);
void rb_html_histogram(const rb_document *document, const rb_step *step);
void rb_html_curve(const rb_document *document, const rb_summary *by_size, size_t count);

/* `headings` are separated by '|'. */
rb_table rb_table_new(const char *alignment, const char *headings);
void rb_table_text(rb_table *table, const char *text);
void rb_table_add(rb_table *table, const char *format, ...) RB_PRINTF(2, 3);
void rb_table_figure(rb_table *table, double figure);
void rb_table_count(rb_table *table, uint64_t count); /* 0 leaves the cell empty */
/* Whether any row has something in the column; the others are not drawn. */
bool rb_table_uses(const rb_table *table, size_t column);
/* Draws the table and its caption, which may be NULL, if it has rows. Frees it in any case. */
void rb_document_table(const rb_document *document, const char *caption, rb_table *table);
/* Draws the text, if there is any, and empties it. */
void rb_document_paragraph(const rb_document *document, rb_text *text);

/* The step that stands for a kind of test: the first one's smallest size, or for bandwidth its
 * largest. May be NULL. */
const rb_step *rb_main_step(const rb_result *result, rb_kind kind);
void rb_describe_spreads(const rb_document *document);
/* A row for each port, or for those with findings of their own. `beside` is NULL, or a further
 * heading and cells. */
rb_table rb_port_table(const rb_document *document, const uint32_t *order, const rb_strings *beside,
                       bool all);
/* With all ports, it is a section under its own heading. */
void rb_describe_port_results(const rb_document *document, bool all);

/* A paragraph for each line. `notes` may be NULL. */
void rb_describe_notes(const rb_document *document, const char *notes);
/* The result, or those of the judgement's history. */
void rb_describe_results(const rb_document *document, bool checksums);
/* The judgement must have a history. */
void rb_describe_faults(const rb_document *document);

/* The run and its ports, in a few sentences. */
void rb_describe_run(const rb_document *document, bool with_placement);
void rb_describe_ports(const rb_document *document);
void rb_describe_placement(const rb_document *document);
/* gpu_table.c. These two say nothing of a run on host memory alone. */
void rb_describe_registration(const rb_document *document);
void rb_describe_gpus(const rb_document *document);
/* The settings that the cells of these steps really ran with. */
void rb_describe_setups(const rb_document *document, const rb_summary *steps, size_t count);
/* A section for each test. */
void rb_describe_tests(const rb_document *document);
/* What the pattern adds to a step: its rails, cuts, incast rounds or the effect of load. */
void rb_describe_rails(const rb_document *document, const rb_summary *summary);
void rb_describe_flow_groups(const rb_document *document, const rb_summary *steps, size_t count);
void rb_describe_load(const rb_document *document, const rb_summary *steps, size_t count);
void rb_describe_moments(const rb_document *document, const rb_summary *summary);
/* load_tables.c. Each says nothing where the run has nothing of the kind. */
void rb_describe_fan(const rb_document *document, const rb_summary *summary, bool with_ports);
void rb_describe_qps(const rb_document *document);
/* Flaps, events and counters, with their dates. */
void rb_describe_events(const rb_document *document);

/* "3 node17 mlx5_2": a worker, with ":2" for a port that is not its device's first. */
rb_label rb_row_label(const rb_result *result, uint32_t worker);
/* "3 node17 mlx5_2 -> 5 node18 mlx5_2"; bandwidth reads the way that its data flows. */
void rb_table_pair(rb_table *table, const rb_summary *summary, const rb_cell *cell);
