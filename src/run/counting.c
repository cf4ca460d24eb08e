/* Has the ports' counters read, and notes what they have gained. */
#include "executor.h"

static void note_counter(rb_running *run, rb_note_kind kind, uint32_t worker,
                         const rb_counter *counter, rb_label words)
{
    rb_note *note =
        rb_result_add_note(run->coordinator->result, kind, worker, rb_date_ms(), words.text);
    note->value = counter->value;
    RB_SET(note->name, "%s", counter->name);
}

static void add_congestion(rb_running *run, uint32_t worker, const rb_counter *counter)
{
    uint32_t *index = rb_lookup_slot(&run->congestion_index, "%u %s", worker, counter->name);
    if (*index == RB_NONE) {
        *index = run->congestion_count;
        rb_note *note = RB_APPEND(run->congestion, run->congestion_count);
        *note = (rb_note){.endpoint = worker};
        RB_SET(note->name, "%s", counter->name);
    }
    run->congestion[*index].value += counter->value;
}

void rb_note_congestion(rb_running *run)
{
    RB_EACH (const rb_note, sum, run->congestion, run->congestion_count) {
        rb_counter counter = {.value = sum->value};
        RB_SET(counter.name, "%s", sum->name);
        note_counter(run, RB_NOTE_CONGESTION, sum->endpoint, &counter,
                     rb_label_of("%s rose by %" PRIu64, sum->name, sum->value));
    }
    free(run->congestion);
    rb_lookup_free(&run->congestion_index);
}

static void take_counters(void *context, uint32_t worker, const rb_message *body)
{
    rb_running *run = context;
    const rb_counter *counters = body->data;
    size_t count = body->bytes / sizeof *counters, of_pcie = 0;
    RB_EACH (const rb_counter, counter, counters, count)
        of_pcie += rb_is_aer_counter(counter->name);
    if (count == of_pcie && !run->counted_before)
        note_counter(run, RB_NOTE_NO_COUNTERS, worker, &(rb_counter){.value = of_pcie},
                     (rb_label){"it has no error counters"});
    RB_EACH (const rb_counter, counter, counters, count) {
        rb_counter_kind kind = rb_counter_kind_of(counter->name);
        if (run->counting == RB_COUNT_INCAST && kind <= RB_COUNTS_LOSS && counter->value) {
            note_counter(run, RB_NOTE_INCAST_COUNTER, worker, counter,
                         rb_label_of("%s rose by %" PRIu64, counter->name, counter->value));
            continue;
        }
        if (kind == RB_COUNTS_CONGESTION) {
            if (counter->value)
                add_congestion(run, worker, counter);
            continue;
        }
        if (counter->value)
            note_counter(run, RB_NOTE_COUNTER, worker, counter,
                         rb_label_of("%s rose by %" PRIu64, counter->name, counter->value));
        if (counter->full && (counter->value || !run->counted_before))
            note_counter(run, RB_NOTE_COUNTER_FULL, worker, counter,
                         rb_label_of("%s is saturated", counter->name));
    }
}

bool rb_count_errors(void *self, rb_counting counting)
{
    rb_running *run = self;
    bool keep = counting != RB_COUNT_NOTHING;
    run->counting = counting;
    rb_order_ports(run->coordinator, RB_COUNT);
    bool counted = rb_gather(run->coordinator, keep ? take_counters : NULL, run);
    run->counted_before |= keep;
    return counted && rb_saver_update(run->saver, &run->coordinator->stop);
}
