/* An acceptance run on about a screen. The matrix and the ports get the lines that are left. */
#include "terminal.h"

enum {
    MOST_LINES = 50
};

typedef struct {
    char *text;
    size_t bytes, lines, widest;
} block;

typedef void drawing(const rb_document *document);

static block draw(rb_document document, drawing *part)
{
    block drawn = {0};
    document.out = rb_allocated(open_memstream(&drawn.text, &drawn.bytes));
    part(&document);
    fclose(document.out);
    for (const char *line = drawn.text; *line; line += strcspn(line, "\n") + 1, drawn.lines++)
        drawn.widest = RB_MAX(drawn.widest, strcspn(line, "\n"));
    return drawn;
}

static void put_head(const rb_document *document)
{
    rb_describe_notes(document, rb_result_setting(document->result, "title"));
    rb_describe_notes(document, rb_result_setting(document->result, "note"));
    rb_describe_run(document, false);
    const rb_input *limits = &document->result->inputs[RB_LIMITS_INPUT];
    if (limits->text)
        rb_say(document->out, "Held to the limits in %s, which --verbose lists.", limits->origin);

    fputc('\n', document->out);
    if (document->judgement->history) {
        rb_describe_results(document, false);
        fputc('\n', document->out);
    }
    rb_describe_spreads(document);
}

static void put_tail(const rb_document *document)
{
    rb_text_list(document, "Noise", document->judgement->blind_spots);
    rb_text_list(document, "Remarks", document->judgement->remarks);
    if (document->judgement->history)
        rb_describe_faults(document);
    rb_text_conclusion(document);
}

static void put_matrix(const rb_document *document)
{
    const rb_step *step = rb_main_step(document->result, RB_LATENCY);
    rb_summary summary = rb_summarise(document->result, step);
    document->heading(document,
                      rb_label_of("%s: %s", rb_step_title(step).text, rb_step_meaning(step)).text);
    rb_text_bare_matrix(document, &summary);
    rb_summary_free(&summary);
}

static void put_both(const rb_document *document, bool numbers)
{
    const rb_cluster *cluster = &document->result->cluster;
    rb_summary summary = rb_summarise(document->result, rb_main_step(document->result, RB_LATENCY));
    rb_grid grid = rb_grid_new(&summary);
    grid.fold = 1;
    rb_grid_sort_by_host(&grid);
    rb_grid_fill(&grid, rb_cell_value);
    rb_strings rows = rb_grid_rows(&grid, numbers, false);
    for (uint32_t i = 0; i < grid.worker_count; i++)
        grid.workers[i] = cluster->workers[grid.workers[i]].port;
    document->heading(document, "Ports, by the median over their partners; and the latency matrix");
    rb_table table = rb_port_table(document, grid.workers, &rows, true);
    rb_document_table(document, NULL, &table);
    if (!numbers)
        rb_text_legend(document->out, &grid);
    rb_strings_free(&rows);
    rb_grid_free(&grid);
    rb_summary_free(&summary);
}

static void put_ports_and_numbers(const rb_document *document)
{
    put_both(document, true);
}

static void put_ports_and_marks(const rb_document *document)
{
    put_both(document, false);
}

static void put_matrix_and_ports(const rb_document *document)
{
    put_matrix(document);
    rb_describe_port_results(document, true);
}

static void put_pointer(const rb_document *document, const char *what)
{
    rb_say(document->out,
           "%s: add --verbose, --matrix FILE or --html FILE, here or to 'rdmabench report'.", what);
}

static void put_matrix_and_worst(const rb_document *document)
{
    put_matrix(document);
    rb_describe_port_results(document, false);
    rb_say(document->out, "For a row for every port, add --verbose.");
}

static void put_only_ports(const rb_document *document)
{
    rb_describe_port_results(document, true);
    put_pointer(document, "For the latency matrix");
}

static void put_nothing(const rb_document *document)
{
    fputc('\n', document->out);
    put_pointer(document, "For the matrices and every port");
}

static void put_only_worst(const rb_document *document)
{
    fputc('\n', document->out);
    rb_describe_port_results(document, false);
    put_pointer(document, "For the matrices and every port");
}

/* The fullest that fits. Numbers come before marks, even at the cost of the healthy ports' rows. */
static block draw_middle(const rb_document *document, size_t room)
{
    const rb_cluster *cluster = &document->result->cluster;
    bool matrix = cluster->worker_count < room && rb_main_step(document->result, RB_LATENCY);
    bool numbers =
        matrix && rb_text_matrix_has_numbers(document, rb_main_step(document->result, RB_LATENCY));
    bool aligned = matrix && cluster->worker_count == cluster->port_count &&
                   cluster->driven_count == cluster->port_count;
    const struct {
        drawing *part;
        bool possible;
    } choices[] = {
        {put_matrix_and_ports, matrix},  {put_ports_and_numbers, aligned && numbers},
        {put_matrix_and_worst, numbers}, {put_ports_and_marks, aligned},
        {put_matrix_and_worst, matrix},  {put_only_ports, cluster->port_count < room},
        {put_only_worst, true},
    };
    for (size_t i = 0; i < RB_COUNT(choices); i++) {
        if (!choices[i].possible)
            continue;
        block drawn = draw(*document, choices[i].part);
        if (drawn.lines <= room &&
            (choices[i].part != put_ports_and_numbers || drawn.widest <= document->columns))
            return drawn;
        free(drawn.text);
    }
    return draw(*document, put_nothing);
}

void rb_write_brief(FILE *out, const rb_result *result, const rb_judgement *judgement,
                    size_t columns)
{
    rb_document document = rb_text_document(out, result, judgement);
    document.columns = columns ? columns : document.columns;
    block head = draw(document, put_head), tail = draw(document, put_tail);
    block middle =
        draw_middle(&document, MOST_LINES - RB_MIN(head.lines + tail.lines, (size_t)MOST_LINES));
    fprintf(out, "%s%s%s", head.text, middle.text, tail.text);
    free(head.text);
    free(middle.text);
    free(tail.text);
}
