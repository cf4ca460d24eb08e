/* The schedule, the statistics and the units. */
#include "unit.h"

#include "rdmabench/plan.h"

static void check_schedule(uint32_t players)
{
    bool *met = rb_alloc((size_t)players * players, sizeof *met);
    uint32_t *busy_in = rb_alloc(players, sizeof *busy_in);
    rb_pair *pairs = rb_alloc(players / 2, sizeof *pairs);
    uint32_t rounds = rb_schedule_rounds(players), total = 0;
    assert_int_equal(rounds, players % 2 ? players : players - 1);
    for (uint32_t round = 0; round < rounds; round++) {
        uint32_t count = rb_schedule_round(players, round, pairs);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t a = pairs[i].src, b = pairs[i].dst;
            if (a >= b || b >= players || met[a * players + b] || busy_in[a] > round ||
                busy_in[b] > round)
                fail_msg("%u players, round %u: pair %u-%u", players, round, a, b);
            met[a * players + b] = true;
            busy_in[a] = busy_in[b] = round + 1;
        }
        total += count;
    }
    assert_int_equal(total, players * (players - 1) / 2);
    free(met);
    free(busy_in);
    free(pairs);
}

static void each_pair_meets_once_and_nobody_twice_in_a_round(void **state)
{
    (void)state;
    for (uint32_t players = 2; players <= 1025; players++)
        check_schedule(players);
}

static int by_value(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static void check_statistics(rb_stats *stats, uint64_t seed)
{
    size_t count = 1000 + rb_random_below(&seed, 5000);
    uint64_t *gaps = rb_alloc(count, sizeof *gaps), *stamps = rb_alloc(count + 1, sizeof *stamps);
    uint64_t floor = 1 + (rb_random(&seed) >> (34 + rb_random_below(&seed, 29)));
    stamps[0] = rb_random(&seed) >> 2;
    for (size_t i = 0; i < count; i++) {
        uint64_t tail = rb_random_below(&seed, 50) ? floor / 4 : floor * 300;
        gaps[i] = floor + rb_random(&seed) % (tail + 1);
        stamps[i + 1] = stamps[i] + gaps[i];
    }
    rb_stats_reset(stats);
    rb_stats_add_gaps(stats, stamps, 300);
    rb_stats_add_gaps(stats, stamps + 300, count - 300);

    double mean = (double)(stamps[count] - stamps[0]) / (double)count, squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow((double)gaps[i] - mean, 2);
    qsort(gaps, count, sizeof *gaps, by_value);
    assert_int_equal(stats->count, count);
    assert_int_equal(stats->min, gaps[0]);
    assert_int_equal(stats->max, gaps[count - 1]);
    assert_near(rb_stats_mean(stats), mean, 1e-12);
    assert_near(rb_stats_stdev(stats), sqrt(squares / (double)(count - 1)), 1e-9);
    const size_t thousandths[] = {500, 990, 999};
    for (size_t i = 0; i < RB_COUNT(thousandths); i++) {
        uint64_t exact = gaps[(thousandths[i] * count + 999) / 1000 - 1];
        assert_near(rb_stats_quantile(stats, (double)thousandths[i] / 1000), (double)exact, 0.002);
    }
    free(gaps);
    free(stamps);
}

static void statistics_match_sorted_samples(void **state)
{
    for (uint64_t seed = 1; seed <= 300; seed++)
        check_statistics(*state, seed);
}

static void add_sample(rb_stats *stats, uint64_t value)
{
    rb_stats_add_gaps(stats, (uint64_t[]){0, value}, 1);
}

static void percentiles_need_enough_samples(void **state)
{
    rb_stats *stats = *state;
    rb_stats_reset(stats);
    assert_true(isnan(rb_stats_quantile(stats, 0.5)));
    for (uint64_t count = 1; count <= 1000; count++) {
        add_sample(stats, count);
        assert_false(isnan(rb_stats_quantile(stats, 0.5)));
        assert_int_equal(!!isnan(rb_stats_quantile(stats, 0.99)), count < 100);
        assert_int_equal(!!isnan(rb_stats_quantile(stats, 0.999)), count < 1000);
    }
}

static void the_interval_covers_the_true_median(void **state)
{
    rb_stats *stats = *state;
    unsigned covered = 0;
    for (uint64_t trial = 0, seed = 7; trial < 400; trial++) {
        rb_stats_reset(stats);
        for (int i = 0; i < 200; i++)
            add_sample(stats, 1000 + rb_random_below(&seed, 2001));
        double median = rb_stats_quantile(stats, 0.5);
        covered += fabs(median - 2000) <= median * rb_stats_median_interval(stats);
    }
    assert_in_range(covered, 370, 398);
}

/* Doubling the sums stands in for adding the same samples 2^33 times. */
static void figures_hold_past_four_billion_samples(void **state)
{
    rb_stats *stats = *state;
    rb_stats_reset(stats);
    rb_stats_add_gaps(stats, (uint64_t[]){0, 100, 300, 600}, 3);
    stats->count <<= 33;
    stats->sum = ldexpl(stats->sum, 33);
    stats->squares = ldexpl(stats->squares, 33);
    for (size_t i = 0; i < RB_STATS_BUCKETS; i++)
        stats->buckets[i] <<= 33;
    add_sample(stats, 200);
    assert_int_equal(stats->count, (3ULL << 33) + 1);
    assert_near(rb_stats_mean(stats), 200, 1e-12);
    assert_near(rb_stats_quantile(stats, 0.5), 200, 0);
    assert_near(rb_stats_quantile(stats, 0.999), 300, 0);
}

static void selection_finds_each_rank_and_splits_the_values_there(void **state)
{
    (void)state;
    static uint32_t order[20000];
    static float values[RB_COUNT(order)];
    uint64_t seed = 1;
    for (uint32_t trial = 0; trial < 300; trial++) {
        uint32_t count = 1 + rb_random_below(&seed, trial % 2 ? 10 : RB_COUNT(order));
        uint32_t rank = rb_random_below(&seed, count), ties = 1 + trial % 3 * trial;
        for (uint32_t i = 0; i < count; i++)
            order[i] = i / ties;
        uint32_t expected = order[rank], highest = order[count - 1];
        if (trial % 5)
            rb_shuffle(order, count, &seed);
        for (uint32_t i = 0; i < count; i++)
            values[i] = order[i] == highest ? INFINITY : (float)order[i];
        float found = rb_select(values, count, rank);
        assert_true(found == (expected == highest ? INFINITY : (float)expected));
        for (uint32_t i = 0; i < count; i++)
            assert_true(i < rank ? values[i] <= found : values[i] >= found);
    }
}

static void sizes_and_times_parse(void **state)
{
    (void)state;
    uint64_t bytes;
    const char *sizes[] = {"65536", "64k", "64K", "64KiB", "64kb", "64 KiB", "65536B"};
    for (size_t i = 0; i < RB_COUNT(sizes); i++) {
        assert_true(rb_parse_size(sizes[i], &bytes));
        assert_int_equal(bytes, 65536);
    }
    const char *bad[] = {"", "k", "-1", "1.5M", "64x", "64kk", "99999999999T", "1e3"};
    for (size_t i = 0; i < RB_COUNT(bad); i++)
        assert_false(rb_parse_size(bad[i], &bytes));
    assert_true(rb_parse_count("0x8001", &bytes) && bytes == 0x8001);
    assert_true(rb_parse_count("010", &bytes) && bytes == 10);

    double seconds;
    assert_true(rb_parse_time("50ms", 1, &seconds) && seconds == 0.05);
    assert_true(rb_parse_time("2h", 1, &seconds) && seconds == 7200);
    assert_true(rb_parse_time("1.5", 1, &seconds) && seconds == 1.5);
    const char *not_times[] = {"", "-1", "nan", "inf", "0x10", "5 parsecs", "1,5"};
    for (size_t i = 0; i < RB_COUNT(not_times); i++)
        assert_false(rb_parse_time(not_times[i], 1, &seconds));
}

static void a_gigabyte_a_second_is_eight_gigabits(void **state)
{
    (void)state;
    assert_near(rb_gbit_s(1e9, 1), 8, 0);
}

int main(void)
{
    static rb_stats stats;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pair_meets_once_and_nobody_twice_in_a_round),
        cmocka_unit_test_prestate(statistics_match_sorted_samples, &stats),
        cmocka_unit_test_prestate(percentiles_need_enough_samples, &stats),
        cmocka_unit_test_prestate(the_interval_covers_the_true_median, &stats),
        cmocka_unit_test_prestate(figures_hold_past_four_billion_samples, &stats),
        cmocka_unit_test(selection_finds_each_rank_and_splits_the_values_there),
        cmocka_unit_test(sizes_and_times_parse),
        cmocka_unit_test(a_gigabyte_a_second_is_eight_gigabits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
