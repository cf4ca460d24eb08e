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

static void assert_as_printf(const double *values, size_t count, bool figures)
{
    RB_AUTO char *text = NULL;
    RB_AUTO rb_text wanted = {0};
    size_t length;
    rb_emitter json = {open_memstream(&text, &length), false};
    rb_emit_numbers(&json, NULL, values, count, figures);
    fclose(json.out);
    rb_text_add(&wanted, "[");
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            rb_text_add(&wanted, figures ? "%s%.6g" : "%s%.0f", i ? "," : "", values[i]);
        else
            rb_text_add(&wanted, "%snull", i ? "," : "");
    rb_text_add(&wanted, "]");
    assert_string_equal(text, wanted.data);
}

static void columns_are_written_as_printf_would(void **state RB_UNUSED)
{
    static const double edges[] = {0,         1e-4F,     9.99999e-5F, 0.1F,   1,
                                   9.999995F, 99999.95F, 1e5,         120000, 999999,
                                   999999.5,  1e6,       -1.5,        NAN,    INFINITY};
    static const double counts[] = {0, 9, 10, 999999, 1e6, 9007199254740992, NAN};
    assert_as_printf(edges, RB_COUNT(edges), true);
    assert_as_printf(counts, RB_COUNT(counts), false);
    uint64_t random = 1;
    double figures[700], whole[RB_COUNT(figures)];
    for (size_t count = 0; count <= RB_COUNT(figures); count++) {
        for (size_t i = 0; i < count; i++) {
            double share = ldexp((double)rb_random(&random), -64);
            figures[i] =
                (float)((i % 3 ? share : round(share * 100)) * pow(10, (double)(i % 23) - 12));
            whole[i] = round(share * pow(10, (double)(i % 12)));
        }
        assert_as_printf(figures, count, true);
        assert_as_printf(whole, count, false);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_cells_come_back_bit_for_bit),
        cmocka_unit_test(columns_are_written_as_printf_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
