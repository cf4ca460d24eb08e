/* The totals of all-to-all, and rates by the number of QPs. */
#include "document.h"

#include "../words.h"

enum {
    MOST_PORTS = 32
};
/* More QPs help until the rate is within this share of the best. */
static const double ENOUGH = 0.97;

static int by_total(const void *left, const void *right, void *context)
{
    const rb_fan *fan = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    double own = fmin(fan->ports[a].sent, fan->ports[a].received),
           other = fmin(fan->ports[b].sent, fan->ports[b].received);
    return own != other ? (own > other) - (own < other) : (a > b) - (a < b);
}

static void describe_port_totals(const rb_document *document, rb_fan *fan)
{
    const rb_cluster *cluster = &document->result->cluster;
    RB_AUTO uint32_t *order = rb_alloc(cluster->driven_count, sizeof *order);
    for (uint32_t i = 0; i < cluster->driven_count; i++)
        order[i] = i;
    qsort_r(order, cluster->driven_count, sizeof *order, by_total, fan);
    rb_table table = rb_table_new("lrr", "port|Gb/s in|Gb/s out");
    RB_EACH (const uint32_t, port, order, RB_MIN(cluster->driven_count, MOST_PORTS)) {
        rb_table_text(&table, rb_port_label(cluster, *port).text);
        rb_table_figure(&table, fan->ports[*port].received);
        rb_table_figure(&table, fan->ports[*port].sent);
    }
    rb_document_table(document,
                      cluster->driven_count > MOST_PORTS
                          ? "The lowest totals of a port; --json has all:"
                          : "Each port's total, from the lowest:",
                      &table);
}

static void add_share(rb_text *text, double gbit_s, double bound, const char *of)
{
    if (bound > 0)
        rb_text_add(text, ", which is %.0f%% of the %s Gb/s that %s", 100 * gbit_s / bound,
                    rb_figure_text(bound).text, of);
}

void rb_describe_fan(const rb_document *document, const rb_summary *summary, bool with_ports)
{
    rb_fan fan;
    rb_text text = {0};
    if (!rb_find_fan(summary, &fan))
        return;
    rb_text_add(&text, "At %s, all flows together carry %s Gb/s",
                rb_size_text(summary->step->size).text, rb_figure_text(fan.total_gbit_s).text);
    add_share(&text, fan.total_gbit_s, fan.allowed_gbit_s,
              fan.uplinks_gbit_s > 0 ? "the ports and the leaves' uplinks allow"
                                     : "the ports allow");
    if (isfinite(fan.crossing_gbit_s))
        rb_text_add(&text, ". Between leaves they carry %s Gb/s",
                    rb_figure_text(fan.crossing_gbit_s).text);
    add_share(&text, fan.crossing_gbit_s, fan.uplinks_gbit_s, "the uplinks allow");
    if (isfinite(fan.fairness))
        rb_text_add(&text, ". Jain's fairness, which is 1 for equal flows, is %.2f", fan.fairness);
    rb_text_add(&text, ".");
    rb_document_paragraph(document, &text);
    if (with_ports)
        describe_port_totals(document, &fan);
    free(fan.ports);
}

static bool differ_in_qps_only(const rb_step *a, const rb_step *b)
{
    rb_step like = *b;
    like.qps = a->qps;
    return a->size == b->size && rb_same_series(a, &like);
}

static void describe_qps_of(const rb_document *document, const rb_step *first, bool *done)
{
    const rb_result *result = document->result;
    RB_AUTO rb_spread *spreads = rb_alloc(result->step_count, sizeof *spreads);
    double best = 0;
    for (uint32_t i = 0; i < result->step_count; i++) {
        if (!differ_in_qps_only(first, &result->steps[i]))
            continue;
        rb_summary summary = rb_summarise(result, &result->steps[i]);
        spreads[i] = summary.spread;
        rb_summary_free(&summary);
        best = fmax(best, spreads[i].median);
        done[i] = true;
    }
    rb_table table = rb_table_new("rrrrr", "QPs|lowest|median Gb/s|highest|of the best");
    uint32_t enough = RB_NONE, most = 0;
    for (uint32_t i = 0; best > 0 && i < result->step_count; i++) {
        uint32_t qps = result->steps[i].qps;
        if (!spreads[i].count)
            continue;
        rb_table_count(&table, qps);
        rb_table_figure(&table, spreads[i].min);
        rb_table_figure(&table, spreads[i].median);
        rb_table_figure(&table, spreads[i].max);
        rb_table_add(&table, "%.0f%%", 100 * spreads[i].median / best);
        enough = spreads[i].median >= ENOUGH * best ? RB_MIN(enough, qps) : enough;
        most = RB_MAX(most, qps);
    }
    rb_step plain = *first;
    plain.qps = 0;
    rb_label caption = rb_label_of("%s still gains at %u QPs:", rb_step_title(&plain).text, most);
    if (enough < most)
        RB_SET(caption.text, "%s gains under %.0f%% beyond %u QP%s:", rb_step_title(&plain).text,
               100 * (1 - ENOUGH), enough, rb_plural(enough));
    rb_document_table(document, caption.text, &table);
}

void rb_describe_qps(const rb_document *document)
{
    const rb_result *result = document->result;
    RB_AUTO bool *done = rb_alloc(result->step_count, sizeof *done);
    for (uint32_t i = 0, shown = 0; i < result->step_count; i++) {
        if (!result->steps[i].qps || done[i])
            continue;
        if (!shown++)
            document->heading(document, "By the number of QPs");
        describe_qps_of(document, &result->steps[i], done);
    }
}
