/* Latencies and their tails, against like pairs and against limits. */
#include "../check.h"

static float read_compared(const rb_matrix *matrix, const rb_cell *cell)
{
    return rb_compared_latency_us(matrix->context, cell);
}

static float highest_median(const rb_cell *least RB_UNUSED, const rb_cell *most)
{
    return most->median_us;
}

static bool median_is_disturbed(const rb_edge *edge, const rb_cell *cell, double off)
{
    return off > RB_OFF_CPU_LATENCY && cell->min_us <= edge->limit;
}

static rb_label level_words(double margin_us)
{
    if (!(margin_us > 0))
        return (rb_label){""};
    return rb_label_of(margin_us <= RB_NAMED_US
                           ? "a port %.2g us behind similar ones is named; "
                           : "this run hides a port less than %.2g us behind similar ones; ",
                       fmax(margin_us, RB_NAMED_US));
}

static void expect_like_pairs(rb_matrix *matrix)
{
    rb_expect_latency(matrix);
    rb_label waking = matrix->context->noisy && matrix->context->sleeps
                          ? rb_label_of("; by %g us where a rank shares a core", RB_WAKE_UP_US)
                          : (rb_label){""};
    RB_SET(matrix->limit_words.text,
           "%sthe %s may exceed that of similar pairs by %s, %g us (%g us where the path is "
           "unknown) or the run's noise, whichever is most%s",
           level_words(*waking.text ? 0 : matrix->level_margin).text,
           matrix->context->software ? "minimum"
           : matrix->context->noisy && !matrix->context->sleeps
               ? "median (the minimum where a rank shares a core)"
               : "median",
           rb_margin_words(matrix).text, RB_LATENCY_FLOOR_US, rb_unknown_path_us(matrix->context),
           waking.text);
}

static void quote_compared(const rb_context *context, const rb_cell *cell, rb_evidence *evidence)
{
    evidence->figure = rb_goes_by_minimum(context, cell) ? "minimum latency" : "median latency";
}

const rb_check_code rb_latency_check = {read_compared,
                                        .expect = expect_like_pairs,
                                        median_is_disturbed,
                                        quote_compared,
                                        .expect_of = rb_expect_latency_of,
                                        highest_median,
                                        RB_MEMBER(median_us) | RB_MEMBER(min_us)};

static float read_median(const rb_matrix *matrix RB_UNUSED, const rb_cell *cell)
{
    return cell->median_us;
}

static double max_lat(rb_matrix *matrix)
{
    RB_SET(matrix->limit_words.text, "median at most %g us", matrix->limits.max_lat_us);
    return matrix->limits.max_lat_us;
}

const rb_check_code rb_max_lat_check = {read_median, max_lat, .disturbed = median_is_disturbed,
                                        .worst_within = highest_median, RB_MEMBER(median_us)};

/* Without enough samples for a 99th percentile, the slowest one is it. */
static float read_p99(const rb_matrix *matrix RB_UNUSED, const rb_cell *cell)
{
    return isnan(cell->p99_us) ? cell->max_us : cell->p99_us;
}

static float read_tail(const rb_matrix *matrix, const rb_cell *cell)
{
    return read_p99(matrix, cell) - cell->median_us;
}

static float longest_tail(const rb_cell *least, const rb_cell *most)
{
    return read_p99(NULL, most) - least->median_us;
}

/* The time off the CPU is enough to account for the slowest hundredth of the samples. */
static bool tail_is_disturbed(const rb_edge *edge RB_UNUSED, const rb_cell *cell, double off)
{
    double samples = (double)cell->samples;
    return off * samples * cell->mean_us >
           fmax(1, samples / 100) * read_p99(NULL, cell) * RB_OFF_CPU_TAIL;
}

/* Where like pairs are past the limit too, they are nothing to expect. */
static void quote_tail(const rb_context *context RB_UNUSED, const rb_cell *cell RB_UNUSED,
                       rb_evidence *evidence)
{
    if (evidence->expected >= evidence->limit)
        evidence->expected = NAN;
}

const rb_check_code rb_tail_check = {read_tail,
                                     .expect = rb_expect_tail,
                                     tail_is_disturbed,
                                     .quote = quote_tail,
                                     .expect_of = rb_expect_tail_of,
                                     longest_tail,
                                     RB_MEMBER(median_us) | RB_MEMBER(p99_us) | RB_MEMBER(max_us)};

static double max_p99(rb_matrix *matrix)
{
    RB_SET(matrix->limit_words.text, "99th percentile at most %g us", matrix->limits.max_p99_us);
    return matrix->limits.max_p99_us;
}

const rb_check_code rb_max_p99_check = {read_p99, max_p99, .disturbed = tail_is_disturbed,
                                        .members = RB_MEMBER(p99_us) | RB_MEMBER(max_us)};
