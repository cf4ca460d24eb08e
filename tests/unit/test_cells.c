/* Packing a step's cells, and writing and reading their numbers, lose nothing. */
#include "unit.h"

#include "rdmabench/result.h"

enum {
    WORKERS = 600,
    CELLS = 300001
};

static bool same_cell(const rb_cell *a, const rb_cell *b)
{
    return !memcmp((const char *)a, (const char *)b, offsetof(rb_cell, flow_label) + 4);
}

/* Runs of tidy figures, and among them every kind that is not. */
static rb_cell cell_number(uint32_t i)
{
    uint64_t state = i;
    rb_cell cell =
        rb_cell_blank((rb_pair){i % WORKERS, i / WORKERS}, i % 70001 ? RB_OK : RB_TIMEOUT);
    cell.round = i / 300;
    cell.samples = i % 5000 ? 1000 + i % 7 : rb_random(&state);
    cell.median_us = rb_figure(1 + rb_random_below(&state, 1000000) / 1e6);
    cell.gbit_s = i % 999 ? rb_figure(rb_random_below(&state, 200000) / 1e3) : NAN;
    cell.max_us = i % 3000 ? 7.25F : (float)ldexp(1.1, (int)rb_random_below(&state, 80) - 40);
    cell.off_cpu_pct = i % 4001 ? 0 : -0.5F;
    cell.flow_label = (uint32_t)rb_random(&state);
    return cell;
}

static void packed_cells_come_back_bit_for_bit(void **state RB_UNUSED)
{
    rb_step step = {.kind = RB_LATENCY};
    for (uint32_t i = 0; i < CELLS; i++)
        rb_step_add_cell(&step, (rb_cell[]){cell_number(i)}, WORKERS);
    assert_non_null(step.packed);
    size_t seen = 0, failed = 0;
    RB_EACH_CELL (cell, &step, RB_ALL_MEMBERS) {
        rb_cell wanted = cell_number((uint32_t)seen), one = rb_cell_at(&step, seen);
        assert_true(same_cell(cell, &wanted) && same_cell(&one, &wanted));
        assert_int_equal(RB_INDEX_OF(cell), seen++);
    }
    assert_int_equal(seen, CELLS);
    RB_EACH_CELL (cell, &step, RB_MAINLY_ODD)
        failed += cell->status != RB_OK;
    assert_int_equal(failed, 5);
    rb_step_free_cells(&step);
}

static void columns_read_back_as_the_figures_that_were_written(void **state RB_UNUSED)
{
    uint64_t random = 1;
    for (int i = 0; i < 200000; i++) {
        double value = rb_figure(ldexp((double)rb_random(&random), -64) * pow(10, i % 24 - 12));
        char text[64];
        rb_emitter json = {fmemopen(text, sizeof text, "w"), false};
        rb_emit_numbers(&json, NULL, &value, 1, true);
        fclose(json.out);
        if ((float)strtod(text + 1, NULL) != (float)value)
            fail_msg("%.9g was written as %s", value, text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_cells_come_back_bit_for_bit),
        cmocka_unit_test(columns_read_back_as_the_figures_that_were_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
