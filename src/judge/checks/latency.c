/* Latencies and their tails, against like pairs and against limits. */
#include "../check.h"

static float read_compared(const rb_matrix *matrix, const rb_cell *cell)
{
    return rb_compared_latency_us(matrix->context, cell);
}

static bool median_is_disturbed(const rb_edge *edge, const rb_cell *cell, double off)
{
    return off > RB_OFF_CPU_LATENCY && cell->min_us <= edge->limit;
}

static void state_margin(const rb_matrix *matrix, rb_text *text)
{
    rb_text_add(text,
                "the %s may exceed that of like pairs by %.0f%%, %g us (%g us where the path is "
                "unknown) or the run's noise, whichever is most",
                matrix->context->software ? "minimum"
                : matrix->context->noisy  ? "median (the minimum where a rank shares a core)"
                                          : "median",
                100 * rb_matrix_margin(matrix), RB_LATENCY_FLOOR_US, RB_UNKNOWN_PATH_US);
}

static void quote_compared(const rb_context *context, const rb_symptom *symptom,
                           rb_evidence *evidence)
{
    const rb_cell *cell = &context->result->steps[symptom->step].cells[evidence->cell];
    evidence->figure = rb_cell_is_noisy(context, cell) ? "minimum latency" : "median latency";
}

const rb_check_code rb_latency_check = {read_compared, .expect = rb_expect_latency,
                                        median_is_disturbed, state_margin, quote_compared};

static float read_median(const rb_matrix *matrix, const rb_cell *cell)
{
    (void)matrix;
    return cell->median_us;
}

static double max_lat(const rb_matrix *matrix)
{
    return matrix->limits.max_lat_us;
}

static void state_max_lat(const rb_matrix *matrix, rb_text *text)
{
    rb_text_add(text, "median at most %g us", max_lat(matrix));
}

const rb_check_code rb_max_lat_check = {read_median, max_lat, .disturbed = median_is_disturbed,
                                        state_max_lat};

/* Without enough samples for a 99th percentile, the slowest one is it. */
static float read_p99(const rb_matrix *matrix, const rb_cell *cell)
{
    (void)matrix;
    return isnan(cell->p99_us) ? cell->max_us : cell->p99_us;
}

static float read_tail(const rb_matrix *matrix, const rb_cell *cell)
{
    return read_p99(matrix, cell) - cell->median_us;
}

/* The time off the CPU is enough to make half of the slowest hundredth of the samples. */
static bool tail_is_disturbed(const rb_edge *edge, const rb_cell *cell, double off)
{
    (void)edge;
    double samples = (double)cell->samples;
    return off * samples * cell->mean_us > fmax(1, samples / 100) * read_p99(NULL, cell) / 2;
}

/* Where like pairs are past the limit too, they are nothing to expect. */
static void quote_tail(const rb_context *context, const rb_symptom *symptom, rb_evidence *evidence)
{
    (void)context, (void)symptom;
    if (evidence->expected >= evidence->limit) {
        evidence->expected = NAN;
        evidence->source = RB_LIMIT;
    }
}

const rb_check_code rb_tail_check = {read_tail, .expect = rb_expect_tail, tail_is_disturbed,
                                     .quote = quote_tail};

static double max_p99(const rb_matrix *matrix)
{
    return matrix->limits.max_p99_us;
}

static void state_max_p99(const rb_matrix *matrix, rb_text *text)
{
    rb_text_add(text, "99th percentile at most %g us", max_p99(matrix));
}

const rb_check_code rb_max_p99_check = {read_p99, max_p99, .disturbed = tail_is_disturbed,
                                        state_max_p99};
