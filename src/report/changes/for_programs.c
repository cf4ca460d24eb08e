/* A comparison as JSON and as CSV. docs/outputs.md lists the fields. */
#include "changes.h"

static const uint32_t CHANGES_FORMAT = 1;

static void put_runs(rb_emitter *json, const rb_trend *trend)
{
    rb_emit_open(json, "runs", '[');
    RB_EACH (const rb_trend_run, run, trend->runs, trend->run_count)
        rb_emit_run(json, run->file, run->sha256, run->started_ms, run->verdict, run->summary);
    rb_emit_close(json, ']');
}

static void put_findings(rb_emitter *json, const rb_changes *changes)
{
    size_t count;
    rb_change *list = rb_list_changes(changes, &count);
    rb_emit_open(json, "findings", '[');
    RB_EACH (const rb_change, change, list, count) {
        rb_emit_open(json, NULL, '{');
        rb_emit_text(json, "state", change->fate);
        rb_emit_text(json, "severity", change->fails ? "fail" : "warn");
        rb_emit_text(json, "scope", rb_scope_names[change->scope]);
        rb_emit_text(json, "kind", change->kind);
        rb_emit_text(json, "message", change->message);
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
    rb_changes_free(list, count);
}

static void put_port(rb_emitter *json, const rb_trend *trend, uint32_t port)
{
    const rb_endpoint *row = &trend->roll.ports[port];
    rb_emit_open(json, NULL, '{');
    rb_emit_text(json, "host", row->host);
    rb_emit_text(json, "device", row->found.port.device);
    rb_emit_count(json, "port", row->found.port.number);
    rb_emit_text(json, "guid", rb_label_of("0x%016" PRIx64, row->found.port.guid).text);
    rb_emit_open(json, "figures", '[');
    RB_EACH (const rb_series, series, trend->series, trend->series_count) {
        rb_emit_open(json, NULL, '{');
        rb_emit_text(json, "test", series->step.test);
        rb_emit_count(json, "size_bytes", series->step.size);
        rb_emit_text(json, "role", rb_role_names[series->step.role]);
        rb_emit_text(json, "memory", series->step.gpu ? "gpu" : "host");
        if (series->step.qps)
            rb_emit_count(json, "swept_qps", series->step.qps);
        rb_emit_text(json, "direction", rb_direction_names[series->direction]);
        rb_emit_text(json, "unit", rb_step_unit(&series->step));
        rb_emit_open(json, "levels", '[');
        for (uint32_t run = 0; run < trend->run_count; run++)
            rb_emit_figure(json, NULL, rb_trend_level(trend, series, run, port));
        rb_emit_close(json, ']');
        rb_emit_figure(json, "change_pct", rb_change_pct(trend, series, port));
        rb_emit_close(json, '}');
    }
    rb_emit_close(json, ']');
    rb_emit_close(json, '}');
}

void rb_write_changes_json(FILE *out, const rb_changes *changes)
{
    rb_emitter *json = &(rb_emitter){.out = out};
    rb_emit_open(json, NULL, '{');
    rb_emit_count(json, "format", CHANGES_FORMAT);
    rb_emit_text(json, "verdict", rb_verdict_names[rb_changes_verdict(changes)]);
    rb_emit_text(json, "summary", rb_changes_summary(changes).text);
    put_findings(json, changes);
    put_runs(json, changes->trend);
    rb_emit_open(json, "ports", '[');
    for (uint32_t port = 0; port < changes->trend->roll.count; port++)
        put_port(json, changes->trend, port);
    rb_emit_close(json, ']');
    rb_emit_close(json, '}');
    fputc('\n', out);
}

static void put_figure(FILE *out, double figure)
{
    fprintf(out, isfinite(figure) ? ",%.*g" : ",", RB_FIGURE_DIGITS, figure);
}

void rb_write_changes_csv(FILE *out, const rb_changes *changes)
{
    const rb_trend *trend = changes->trend;
    fputs("host,device,port,test,size_bytes,role,direction,unit,change_pct", out);
    for (uint32_t run = 0; run < trend->run_count; run++)
        fprintf(out, ",run %u at %s", run + 1, rb_date_text(trend->runs[run].started_ms).text);
    fputc('\n', out);
    for (uint32_t port = 0; port < trend->roll.count; port++) {
        const rb_endpoint *row = &trend->roll.ports[port];
        RB_EACH (const rb_series, series, trend->series, trend->series_count) {
            rb_put_csv(out, row->host);
            fputc(',', out);
            rb_put_csv(out, row->found.port.device);
            fprintf(out, ",%u,", row->found.port.number);
            rb_put_csv(out, rb_series_name(&series->step).text);
            fprintf(out, ",%" PRIu64 ",%s,%s,%s", series->step.size,
                    rb_role_names[series->step.role],
                    series->direction ? rb_direction_names[series->direction] : "",
                    rb_step_unit(&series->step));
            put_figure(out, rb_change_pct(trend, series, port));
            for (uint32_t run = 0; run < trend->run_count; run++)
                put_figure(out, rb_trend_level(trend, series, run, port));
            fputc('\n', out);
        }
    }
}
