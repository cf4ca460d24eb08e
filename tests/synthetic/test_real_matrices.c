/* Real clusters' all-pairs matrices, replayed as results. They are public data, kept outside. */
#include "expect.h"

typedef struct {
    const char *name;
    uint32_t hosts;
    bool roce;
} data_set;

static const data_set sets[] = {
    {"csd3-infiniband", 56, false}, {"csd3-roce", 56, true}, {"alaska-infiniband", 16, false}};

static FILE *open_set(const data_set *set)
{
    const char *top = getenv("top_srcdir");
    char path[4096];
    RB_SET(path, "%s/../shared/real/matrices/%s.csv", top ? top : ".", set->name);
    return fopen(path, "r");
}

/* They were measured a pair at a time. With more `at_once`, no reading is proof by itself. */
static rb_result replay(const data_set *set, uint32_t at_once)
{
    FILE *file = open_set(set);
    assert_non_null(file);
    rb_result result = fabric_prepare(&(fabric){.ports = set->hosts});
    result.ending = RB_FINISHED;
    result.acceptance = false;
    result.steps[PING_STEP].role = RB_LOAD; /* they have none */
    RB_EACH (rb_port, port, result.cluster.ports, set->hosts) {
        port->info.fabric = set->roce ? RB_ROCE : RB_INFINIBAND;
        port->info.link_gbit_s = set->roce ? 50 : 100;
        port->info.lanes = 2;
        port->info.mtu = set->roce ? 1024 : 4096;
    }
    rb_setup setup = {
        .size = 4 << 20, .mtu = result.cluster.ports->info.mtu, .qps = 1, .tx_depth = 64};
    for (char line[128]; fgets(line, sizeof line, file);) {
        char *rest = line;
        double read[4];
        for (size_t i = 0; i < RB_COUNT(read); i++)
            read[i] = strtod(rb_next_word(&rest, ","), NULL);
        if (!(read[3] > 0)) /* the heading, which sorting has moved among the rows */
            continue;
        for (uint32_t step = LATENCY_STEP; step <= BANDWIDTH_STEP; step++) {
            rb_cell cell = rb_cell_blank((rb_pair){(uint32_t)read[0], (uint32_t)read[1]}, RB_OK);
            cell.samples = 1000;
            *(step == LATENCY_STEP ? &cell.median_us : &cell.gbit_s) =
                (float)(step == LATENCY_STEP ? read[2] : read[3] * 8e-3);
            rb_result_add_round(&result, (rb_round){step, .concurrent_pairs = at_once});
            rb_result_add_cell(&result, cell, &setup, NULL);
        }
    }
    fclose(file);
    assert_int_equal(result.steps[BANDWIDTH_STEP].cell_count, set->hosts * (set->hosts - 1));
    return result;
}

/* The only finding that names something, or NULL if there is none or more. */
static const rb_finding *only_culprit(const rb_judgement *judgement, size_t *count)
{
    const rb_finding *found = NULL;
    *count = 0;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        if (finding->check->id != RB_CHECK_SMALL_MTU)
            found = ++*count == 1 ? finding : NULL;
    return found;
}

static void they_pass_and_name_nobody(void **state RB_UNUSED)
{
    for (size_t i = 0; i < 2 * RB_COUNT(sets); i++) {
        rb_result result = replay(&sets[i / 2], i % 2 ? sets[i / 2].hosts / 2 : 1);
        const rb_judgement *judgement = judged(&result);
        size_t count;
        only_culprit(judgement, &count);
        assert_int_equal(count, 0);
        assert_int_equal(judgement->verdict, RB_PASS);
        rb_result_free(&result);
    }
}

static bool names_exactly(rb_result *result, const fault *what, bool fails)
{
    rb_step *step = &result->steps[what->effect == SLOW ? BANDWIDTH_STEP : LATENCY_STEP];
    size_t bytes = step->cell_count * sizeof *step->loose, count;
    RB_AUTO rb_cell *healthy = memcpy(rb_alloc(bytes, 1), step->loose, bytes);
    RB_EACH (rb_cell, cell, step->loose, step->cell_count) {
        if (!fault_touches(&(fabric){.ports = result->cluster.port_count}, what, cell->src,
                           cell->dst))
            continue;
        cell->gbit_s *= (float)(1 - what->amount);
        cell->median_us += (float)what->amount;
    }
    const rb_judgement *judgement = judged(result);
    const rb_finding *finding = only_culprit(judgement, &count);
    memcpy(step->loose, healthy, bytes);
    return finding && finding->scope == RB_SCOPE_PORT && *finding->ports == what->a &&
           finding->at.direction == what->direction &&
           (fails ? judgement->verdict == RB_FAIL : judgement->verdict != RB_INCOMPLETE);
}

static void any_port_that_falls_behind_is_named(void **state RB_UNUSED)
{
    static const fault faults[] = {{AT_PORT, SLOW, .amount = 0.035, .direction = RB_INBOUND},
                                   {AT_PORT, SLOW, .amount = 0.035, .direction = RB_OUTBOUND},
                                   {AT_PORT, SLOW, .amount = 0.06, .direction = RB_INBOUND},
                                   {AT_PORT, SLOW, .amount = 0.06, .direction = RB_OUTBOUND},
                                   {AT_PORT, DELAYED, .amount = 0.35}};
    for (size_t i = 0; i < 2 * RB_COUNT(sets); i++) {
        const data_set *set = &sets[i / 2];
        rb_result result = replay(set, i % 2 ? set->hosts / 2 : 1);
        RB_EACH (const fault, kind, faults, RB_COUNT(faults)) {
            for (fault what = *kind; what.a < set->hosts; what.a++)
                if (!names_exactly(&result, &what, what.effect == SLOW && what.amount > 0.05))
                    fail_msg("%s: port %u, by %g, direction %d", set->name, what.a, what.amount,
                             what.direction);
        }
        rb_result_free(&result);
    }
}

int main(void)
{
    FILE *file = open_set(sets);
    if (!file) {
        puts("1..0 # SKIP ../shared/real/matrices is absent");
        return 0;
    }
    fclose(file);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_pass_and_name_nobody),
        cmocka_unit_test(any_port_that_falls_behind_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
