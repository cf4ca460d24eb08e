/* Patterns and batches, run on an executor that only keeps count. */
#include "unit.h"

#include "../report/fixture.h"
#include "rdmabench/run.h"

enum {
    MOST_RANKS = 32,
    LATENCY = 0,
    BANDWIDTH = 1
};

typedef struct {
    rb_result result;
    rb_plan plan;
    rb_pass_options passes;
    uint32_t met[2][MOST_RANKS][MOST_RANKS]; /* by step */
    uint32_t widest[2];
    uint64_t batches, stop_after, folds, forgotten;
} ledger;

static void check_batch(const ledger *book, const rb_batch *batch)
{
    uint32_t of_rank[MOST_RANKS] = {0}, of_machine[MOST_RANKS] = {0}, of_adapter[MOST_RANKS] = {0};
    for (uint32_t i = 0; i < 2 * batch->count; i++) {
        const rb_job *job = &batch->jobs[i / 2];
        const rb_cluster *cluster = &book->result.cluster;
        const rb_worker *end = &cluster->workers[i % 2 ? job->pair.src : job->pair.dst];
        if (book->result.pattern != RB_INCAST || i % 2)
            assert_false(of_rank[end->rank]++);
        if (batch->together)
            continue;
        assert_in_range(++of_machine[end->host], 1, cluster->hosts[end->host].machine_cores);
        /* Two ports of one adapter may only stream at once with each other. */
        uint32_t *user = &of_adapter[rb_adapter_of(cluster, &cluster->ports[end->port])->id];
        assert_true(job->step != BANDWIDTH || !*user || *user == 1 + i / 2);
        *user = 1 + i / 2;
    }
}

static bool run_batch(void *self, const rb_batch *batch, rb_outcome *outcomes)
{
    ledger *book = self;
    if (++book->batches == book->stop_after)
        return false;
    book->folds += book->result.forgotten_rounds != book->forgotten;
    book->forgotten = book->result.forgotten_rounds;
    check_batch(book, batch);
    for (uint32_t i = 0; i < batch->count; i++) {
        rb_job job = batch->jobs[i];
        outcomes[i].cells[0].status = outcomes[i].cells[1].status = RB_OK;
        book->met[job.step][job.pair.src][job.pair.dst]++;
        book->widest[job.step] = RB_MAX(book->widest[job.step], batch->count);
    }
    return true;
}

static uint64_t a_second_a_batch(void *self)
{
    return 1000 * ((ledger *)self)->batches;
}

static bool play(ledger *book)
{
    rb_executor executor = {book, run_batch, .now_ms = a_second_a_batch};
    return rb_run_passes(&book->result, &book->plan, &book->passes, &executor);
}

static ledger *open_ledger(rb_pattern pattern, uint32_t hosts, uint32_t rails)
{
    ledger *book = rb_alloc(1, sizeof *book);
    book->result = fixture_hosts(hosts, rails);
    book->result.pattern = pattern;
    book->passes.no_retest = true;
    fixture_step(&book->result, "write_lat", RB_LATENCY, 8);
    fixture_step(&book->result, "write_bw", RB_BANDWIDTH, 1 << 20);
    return book;
}

/* Checks that no pair met twice and that streams went both ways, and returns how many met. */
static uint32_t close_ledger(ledger *book)
{
    uint32_t pairs = 0;
    for (uint32_t a = 0; a < MOST_RANKS; a++) {
        for (uint32_t b = a; b < MOST_RANKS; b++) {
            uint32_t times = book->met[LATENCY][a][b] + book->met[LATENCY][b][a];
            assert_in_range(times, 0, 1);
            assert_int_equal(book->met[BANDWIDTH][a][b], times);
            assert_int_equal(book->met[BANDWIDTH][b][a], times);
            pairs += times;
        }
    }
    rb_result_free(&book->result);
    free(book);
    return pairs;
}

static uint32_t pairs_of(rb_pattern pattern, uint32_t hosts)
{
    ledger *book = open_ledger(pattern, hosts, 1);
    assert_true(play(book));
    return close_ledger(book);
}

static void each_pattern_measures_its_pairs_once(void **state)
{
    (void)state;
    for (uint32_t hosts = 2; hosts < 20; hosts++) {
        uint32_t all = hosts * (hosts - 1) / 2;
        assert_int_equal(pairs_of(RB_ALL_PAIRS, hosts), all);
        assert_int_equal(pairs_of(RB_QUICK, hosts), RB_MIN(all, 6 * (hosts / 2)));
        assert_int_equal(pairs_of(RB_ONE_TO_ALL, hosts), hosts - 1);
        assert_int_equal(pairs_of(RB_RING, hosts), RB_MIN(all, hosts));
    }
}

static void batches_respect_cores_and_adapters(void **state)
{
    (void)state;
    for (uint32_t cores = 2; cores <= 4; cores++) {
        ledger *book = open_ledger(RB_ALL_PAIRS, 5, 4);
        for (uint32_t rank = 0; rank < 20; rank++) {
            book->result.cluster.hosts[rank / 4].machine_cores = cores;
            book->result.cluster.adapters[rank].info.id = 1 + rank / 2;
        }
        assert_true(play(book));
        assert_true(book->widest[LATENCY] >= 2 * cores);
        assert_int_equal(close_ledger(book), 190);
    }
}

static void concurrency_caps_a_batch(void **state)
{
    (void)state;
    ledger *book = open_ledger(RB_ALL_PAIRS, 16, 1);
    book->plan.concurrency = 3;
    assert_true(play(book));
    assert_int_equal(book->widest[LATENCY], 3);
    assert_int_equal(book->widest[BANDWIDTH], 3);
    assert_int_equal(close_ledger(book), 120);
}

static void rails_within_run_all_rails_at_once(void **state)
{
    (void)state;
    ledger *book = open_ledger(RB_ALL_PAIRS, 4, 3);
    book->plan.rails_within = true;
    assert_true(play(book));
    assert_int_equal(book->widest[BANDWIDTH], 6);
    assert_int_equal(close_ledger(book), 3 * 6);
}

static void incast_takes_each_sender_once(void **state)
{
    (void)state;
    ledger *book = open_ledger(RB_INCAST, 12, 1);
    book->result.steps[LATENCY].kind = RB_BANDWIDTH; /* it takes no other kind */
    book->plan.root = 5;
    book->plan.fan_in = 4;
    assert_true(play(book));
    for (uint32_t rank = 0; rank < 12; rank++)
        assert_int_equal(book->met[BANDWIDTH][rank][5], rank != 5);
    assert_int_equal(book->widest[BANDWIDTH], 4);
    memset(book->met, 0, sizeof book->met);
    close_ledger(book);
}

static void a_run_stopped_at_any_batch_resumes_with_each_pair_once(void **state)
{
    (void)state;
    bool finished = false;
    for (uint64_t stop = 1; !finished; stop++) {
        ledger *book = open_ledger(RB_ALL_PAIRS, 3, 2);
        book->plan.concurrency = 2;
        book->stop_after = stop;
        finished = play(book);
        book->stop_after = 0;
        assert_true(play(book));
        assert_int_equal(close_ledger(book), 15);
    }
}

/* A pass is 87 batches and 1,305 cells. */
static void a_soak_forgets_as_it_goes(void **state)
{
    (void)state;
    ledger *book = open_ledger(RB_ALL_PAIRS, 30, 1);
    book->passes.soak_s = 160 * 87;
    assert_true(play(book));
    assert_int_equal(book->met[LATENCY][0][1], 160);
    assert_int_equal(book->folds, 2);
    assert_in_range(book->result.steps[LATENCY].cell_count, 435, 10 * 435);
    memset(book->met, 0, sizeof book->met);
    close_ledger(book);
}

static void a_fold_keeps_the_pass_that_a_retest_confirmed(void **state)
{
    (void)state;
    rb_result result = fixture_hosts(2, 1);
    uint32_t step = fixture_step(&result, "write_bw", RB_BANDWIDTH, 1 << 20), pass = 0;
    for (; !rb_result_fold(&result, pass); pass++) {
        /* Pass 1 collides and recovers. Pass 3 is less low, and stays so. */
        fixture_round(&result, step, RB_SWEEP, pass);
        fixture_cell(&result, 0, 1, pass == 1 ? 30 : pass == 3 ? 60 : 96);
        if (pass != 1 && pass != 3)
            continue;
        fixture_round(&result, step, RB_RETEST, pass);
        fixture_cell(&result, 0, 1, pass == 1 ? 96 : 61);
    }
    assert_int_equal(result.steps[step].cell_count, 4);
    assert_near(result.steps[step].loose[3].gbit_s, 61, 1e-6);
    rb_result_free(&result);
}

static void sparse_patterns_take_every_port_off_its_host(void **state)
{
    (void)state;
    const rb_pattern patterns[] = {RB_RING, RB_ONE_TO_ALL};
    for (size_t i = 0; i < RB_COUNT(patterns); i++) {
        ledger *book = open_ledger(patterns[i], 2, 8);
        assert_true(play(book));
        assert_int_equal(book->result.note_count, 0);
        for (uint32_t a = 0; a < 16; a++) {
            uint32_t crossings = 0;
            for (uint32_t b = 0; b < 16; b++)
                crossings += a / 8 != b / 8 && book->met[BANDWIDTH][a][b];
            assert_true(crossings);
        }
        close_ledger(book);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pattern_measures_its_pairs_once),
        cmocka_unit_test(batches_respect_cores_and_adapters),
        cmocka_unit_test(concurrency_caps_a_batch),
        cmocka_unit_test(rails_within_run_all_rails_at_once),
        cmocka_unit_test(incast_takes_each_sender_once),
        cmocka_unit_test(a_run_stopped_at_any_batch_resumes_with_each_pair_once),
        cmocka_unit_test(a_soak_forgets_as_it_goes),
        cmocka_unit_test(a_fold_keeps_the_pass_that_a_retest_confirmed),
        cmocka_unit_test(sparse_patterns_take_every_port_off_its_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
