/* --topology live: the subnet stands in for the files of cables and routes. */
#include "cli.h"

enum {
    MOST_CABLES_READ = 64
};

/* It is asked once, however many results are then judged by it. */
static rb_subnets subnets;

bool rb_is_live(const rb_options *options)
{
    const char *topology = options->inputs[RB_TOPOLOGY_INPUT];
    return topology && !strcmp(topology, "live");
}

const rb_subnets *rb_ask_subnets(void (*heartbeat)(void *), void *self, rb_error *error)
{
    if (subnets.entry_count || rb_scan_subnets(&subnets, heartbeat, self, error))
        return &subnets;
    (void)rb_fail(error, "--topology live: %s", error->text);
    return NULL;
}

static void note_errors(rb_result *result, const rb_cable_end *end)
{
    RB_AUTO char *errors = rb_switch_port_errors(&subnets, end->guid, end->lid, end->port);
    if (errors)
        RB_SET(rb_result_add_note(result, RB_NOTE_SWITCH_PORT, RB_NONE, rb_date_ms(), errors)->name,
               "%s", rb_cable_end_key(end).text);
}

void rb_read_suspect_cables(rb_result *result)
{
    rb_judgement judgement;
    rb_error error;
    uint32_t read = 0;
    if (!subnets.entry_count || !rb_judge(result, &judgement, &error))
        return;
    RB_EACH (const rb_finding, finding, judgement.findings, judgement.finding_count) {
        for (uint32_t i = 0; i < finding->cable_count && read < MOST_CABLES_READ; i++, read++) {
            note_errors(result, &finding->cables[i].ends[0]);
            note_errors(result, &finding->cables[i].ends[1]);
        }
    }
    rb_judgement_free(&judgement);
}
