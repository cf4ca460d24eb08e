/* The node exporter's textfile format, with a series for each port and never one for a pair. */
#include "rdmabench/report.h"

#include "summary/summary.h"
#include "words.h"

static void put_family(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP rdmabench_%s %s\n# TYPE rdmabench_%s gauge\n", name, help, name);
}

/* The caller may add labels, and must close the brace. */
static void open_series(FILE *out, const char *name, const rb_cluster *cluster, uint32_t index)
{
    const rb_port *port = &cluster->ports[index];
    fprintf(out, "rdmabench_%s{host=\"", name);
    rb_put_label(out, cluster->hosts[port->host].name);
    fputs("\",device=\"", out);
    rb_put_label(out, port->info.device);
    fprintf(out, "\",port=\"%u\"", port->info.number);
}

static void put_run(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    static const rb_verdict verdicts[] = {RB_PASS, RB_FAIL, RB_INCOMPLETE};
    put_family(out, "verdict", "1 for the verdict of the run, and 0 for the others.");
    for (size_t i = 0; i < RB_COUNT(verdicts); i++)
        fprintf(out, "rdmabench_verdict{verdict=\"%s\"} %d\n", rb_verdict_names[verdicts[i]],
                judgement->verdict == verdicts[i]);
    size_t failures = 0;
    for (size_t i = 0; i < judgement->finding_count; i++)
        failures += judgement->findings[i].fails;
    put_family(out, "findings", "The findings of the run.");
    fprintf(out, "rdmabench_findings{severity=\"fail\"} %zu\n", failures);
    fprintf(out, "rdmabench_findings{severity=\"warn\"} %zu\n",
            judgement->finding_count - failures);
    put_family(out, "end_timestamp_seconds", "When the run ended.");
    fprintf(out, "rdmabench_end_timestamp_seconds %" PRIu64 "\n", rb_last_time_ms(result) / 1000);
}

static void put_states(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    static const char *const families[][2] = {
        {"port_active", "Whether the port was active before any traffic."},
        {"port_failures", "The failures blamed on the port or its host."},
        {"port_warnings", "The warnings about the port or its host."},
    };
    rb_blame *ports = rb_blame_ports(result, judgement);
    for (size_t family = 0; family < RB_COUNT(families); family++) {
        put_family(out, families[family][0], families[family][1]);
        for (uint32_t i = 0; i < result->cluster.port_count; i++) {
            const size_t values[] = {result->cluster.ports[i].info.active, ports[i].failures,
                                     ports[i].count - ports[i].failures};
            open_series(out, families[family][0], &result->cluster, i);
            fprintf(out, "} %zu\n", values[family]);
        }
    }
    rb_blame_free(ports, result);
}

typedef struct {
    const char *name, *help;
    rb_kind kind;
    rb_cell_reading *reading;
    double scale;
} metric;

static void put_figure(FILE *out, const metric *family, const rb_step *step,
                       const rb_cluster *cluster, uint32_t port, const char *direction,
                       const rb_spread *spread)
{
    if (!spread->count)
        return;
    open_series(out, family->name, cluster, port);
    fputs(",test=\"", out);
    rb_put_label(out, step->test);
    fprintf(out, "\",size_bytes=\"%" PRIu64 "\",transport=\"%s\"", step->size,
            rb_transport_names[step->transport]);
    fputs(step->gpu ? ",memory=\"gpu\"" : "", out);
    if (step->qps)
        fprintf(out, ",qps=\"%u\"", step->qps);
    fputs(step->role == RB_ALL_AT_ONCE ? ",together=\"1\"" : "", out);
    if (step->kind == RB_BANDWIDTH)
        fprintf(out, ",direction=\"%s\",bidirectional=\"%d\"", direction, step->bidirectional);
    else
        fprintf(out, ",loaded=\"%d\"", step->role == RB_LOADED);
    fprintf(out, "} %.*g\n", RB_FIGURE_DIGITS, spread->median * family->scale);
}

static void put_figures(FILE *out, const rb_result *result, const metric *family)
{
    put_family(out, family->name, family->help);
    for (uint32_t index = 0; index < result->step_count; index++) {
        const rb_step *step = &result->steps[index];
        /* A repeated step is left out: Prometheus rejects a file that has a series twice. */
        if (step->kind != family->kind || rb_is_load(step) || rb_find_step(result, step) != index)
            continue;
        rb_summary summary = rb_choose_shown(result, step);
        RB_AUTO rb_port_spread *ports = rb_port_spreads(&summary, family->reading, NULL);
        for (uint32_t i = 0; i < result->cluster.driven_count; i++) {
            put_figure(out, family, step, &result->cluster, i, "outbound", &ports[i].sent);
            put_figure(out, family, step, &result->cluster, i, "inbound", &ports[i].received);
        }
        rb_summary_free(&summary);
    }
}

void rb_write_prometheus(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    static const metric families[] = {
        {"port_latency_seconds", "Median latency: the median over the port's partners.", RB_LATENCY,
         rb_cell_value, 1e-6},
        {"port_latency_p99_seconds", "99th percentile: the median over the port's partners.",
         RB_LATENCY, rb_cell_tail, 1e-6},
        {"port_bandwidth_bits_per_second", "Payload rate: the median over the port's partners.",
         RB_BANDWIDTH, rb_cell_value, 1e9},
    };
    put_run(out, result, judgement);
    put_states(out, result, judgement);
    for (size_t i = 0; i < RB_COUNT(families); i++)
        put_figures(out, result, &families[i]);
}
