/* The whole report, its conclusion alone, and the list of devices, for a terminal. */
#include "terminal.h"

void rb_write_text(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_document document = rb_text_document(out, result, judgement);
    rb_describe_notes(&document, rb_result_setting(result, "title"));
    rb_describe_notes(&document, rb_result_setting(result, "note"));
    rb_describe_run(&document, true);
    if (judgement->history)
        rb_describe_results(&document, true);
    else if (rb_endpoint_count(&result->cluster) <= 16)
        rb_describe_placement(&document);
    rb_describe_tests(&document);
    if (result->cluster.driven_count > 2 &&
        (result->acceptance || result->cluster.port_count <= 64))
        rb_describe_port_results(&document, true);
    rb_describe_events(&document);
    rb_text_list(&document, "Limits applied", judgement->limits);
    rb_text_list(&document, "Remarks", judgement->remarks);
    if (judgement->history)
        rb_describe_faults(&document);
    rb_text_conclusion(&document);
}

void rb_write_quiet(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    RB_AUTO char *text = NULL;
    size_t bytes;
    rb_document document =
        rb_text_document(rb_allocated(open_memstream(&text, &bytes)), result, judgement);
    rb_text_conclusion(&document);
    fclose(document.out);
    fputs(text + 1, out); /* each part begins with a blank line */
}

void rb_write_devices(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_document document = rb_text_document(out, result, judgement);
    rb_say(out, "== Ports");
    rb_describe_ports(&document);
    document.heading(&document, "Placement");
    rb_describe_placement(&document);
    rb_text_list(&document, "Remarks", judgement->remarks);
    rb_text_findings(&document);
}
