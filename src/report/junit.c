/* JUnit XML: a test case for each port, for each other finding, and for the run's completeness. */
#include "rdmabench/report.h"

#include "summary/summary.h"
#include "words.h"

static void put_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    rb_put_markup(out, value);
    fputc('"', out);
}

static void open_case(FILE *out, const char *class, const char *name)
{
    fprintf(out, "    <testcase classname=\"rdmabench.%s\"", class);
    put_attribute(out, "name", name);
    fputc('>', out);
}

/* Failures come first in a judgement, so the first finding decides. */
static void put_findings(FILE *out, const rb_result *result, const rb_judgement *judgement,
                         const rb_finding *const *findings, size_t count)
{
    if (!count)
        return;
    const char *element = findings[0]->fails ? "failure" : "system-out";
    fprintf(out, "<%s", element);
    if (findings[0]->fails) {
        put_attribute(out, "type", findings[0]->check->kind);
        RB_AUTO char *text = rb_finding_text(result, judgement, findings[0]);
        put_attribute(out, "message", text);
    }
    fputc('>', out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s: ", rb_severity_name(findings[i]));
        RB_AUTO char *text = rb_finding_text(result, judgement, findings[i]);
        rb_put_markup(out, text);
        fputc('\n', out);
        rb_put_markup(out, rb_advice(findings[i]));
        fputc('\n', out);
    }
    fprintf(out, "</%s>", element);
}

static void put_completeness(FILE *out, const rb_judgement *judgement, bool incomplete)
{
    open_case(out, "run", "complete");
    if (incomplete) {
        fputs("<error type=\"incomplete\"", out);
        put_attribute(out, "message",
                      judgement->gaps.count ? *judgement->gaps.items : judgement->summary);
        fputc('>', out);
        for (size_t i = 0; i < judgement->gaps.count; i++) {
            rb_put_markup(out, judgement->gaps.items[i]);
            fputc('\n', out);
        }
        fputs("</error>", out);
    }
    fputs("</testcase>\n", out);
}

void rb_write_junit(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_blame *ports = rb_blame_ports(result, judgement);
    RB_AUTO bool *tested = rb_tested_ports(result);
    bool incomplete = judgement->gaps.count || judgement->verdict == RB_INCOMPLETE;
    size_t tests = 1 + result->cluster.port_count, failures = 0, skipped = 0;
    for (uint32_t i = 0; i < result->cluster.port_count; i++) {
        failures += ports[i].failures > 0;
        skipped += !tested[i] && !ports[i].failures;
    }
    for (size_t i = 0; i < judgement->finding_count; i++) {
        tests += !rb_blames_ports(&judgement->findings[i]);
        failures += !rb_blames_ports(&judgement->findings[i]) && judgement->findings[i].fails;
    }
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite "
            "name=\"rdmabench\" tests=\"%zu\" failures=\"%zu\" errors=\"%d\" skipped=\"%zu\" "
            "time=\"%.3f\">\n",
            tests, failures, incomplete, skipped,
            (double)(rb_last_time_ms(result) - result->started_ms) / 1e3);
    put_completeness(out, judgement, incomplete);
    for (uint32_t i = 0; i < result->cluster.port_count; i++) {
        open_case(out, "port", rb_port_label(&result->cluster, i).text);
        if (!tested[i] && !ports[i].failures)
            fputs("<skipped message=\"not measured\"/>", out);
        put_findings(out, result, judgement, ports[i].findings, ports[i].count);
        fputs("</testcase>\n", out);
    }
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const rb_finding *finding = &judgement->findings[i];
        if (rb_blames_ports(finding))
            continue;
        rb_label name = rb_label_of("finding %zu: %s", i + 1, finding->check->kind);
        open_case(out, rb_scope_names[finding->scope], name.text);
        put_findings(out, result, judgement, &finding, 1);
        fputs("</testcase>\n", out);
    }
    fprintf(out, "    <system-out>%s: ", rb_verdict_headings[judgement->verdict]);
    rb_put_markup(out, judgement->summary);
    fputs("</system-out>\n  </testsuite>\n</testsuites>\n", out);
    rb_blame_free(ports, result);
}
