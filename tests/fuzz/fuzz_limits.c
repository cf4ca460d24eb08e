/* Text decoding, and the two small formats: limits and pairs. */
#include "fuzz.h"

#include "rdmabench/judge.h"
#include "rdmabench/plan.h"

static void check_decoding_is_final(const char *text)
{
    /* Bytes that followed a UTF-8 mark would, without it, be taken for the mark of UTF-16. */
    if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2))
        return;
    rb_error error;
    char *again = rb_decode_text(text, strlen(text), ORIGIN, &error);
    REQUIRE(again && !strcmp(again, text));
    free(again);
}

static void check_round_trip(const rb_limits *limits)
{
    rb_error error;
    rb_limits again;
    char *text = rb_limits_text(limits);
    REQUIRE(rb_limits_parse(text, ORIGIN, &again, &error));
    char *text_again = rb_limits_text(&again);
    REQUIRE(!strcmp(text, text_again));
    rb_limits_free(&again);
    free(text_again);
    free(text);
}

static void check_limits(const char *text)
{
    rb_error error;
    rb_limits limits;
    if (rb_limits_parse(text, ORIGIN, &limits, &error))
        check_round_trip(&limits);
    else
        require_line(&error);
    if (rb_limits_override(&limits, "min-bw", text, &error) ||
        rb_limits_override(&limits, "min-bw", "50%", &error))
        check_round_trip(&limits);
    rb_limit_set set = rb_limits_for(&limits, "write_bw", 65536);
    REQUIRE((set.min_bw_gbit_s > 0) != (set.min_bw_pct > 0));
    rb_limits_free(&limits);
}

static void check_pairs(const char *text)
{
    static rb_host hosts[] = {
        {.name = "node01"}, {.name = "node02.a"}, {.name = "node03.a"}, {.name = "node03.b"}};
    static rb_port ports[] = {
        {0, .worker = 0, .info = {"mlx5_0", .number = 1}},
        {0, .worker = 1, .info = {"mlx5_1", .number = 1}},
        {1, .worker = 2, .info = {"mlx5_0", .number = 1}},
        {2, .worker = 3, .info = {"mlx5_1", .number = 1}},
        {3, .worker = 4, .info = {"mlx5_1", 2, .fabric = RB_ROCE}},
    };
    rb_worker workers[RB_COUNT(ports)];
    for (uint32_t i = 0; i < RB_COUNT(ports); i++)
        workers[i] = (rb_worker){i, ports[i].host, .port = i};
    const rb_cluster cluster = {.hosts = hosts,
                                .ports = ports,
                                .workers = workers,
                                .host_count = 4,
                                .port_count = 5,
                                .driven_count = 5,
                                .rank_count = 5,
                                .worker_count = 5};
    rb_error error;
    rb_plan plan = {0};
    if (!rb_pairs_parse(text, ORIGIN, &cluster, &plan, &error)) {
        require_line(&error);
        return;
    }
    rb_pair *pairs = plan.listed;
    uint32_t count = plan.listed_count;
    REQUIRE(count >= 1 &&
            count - plan.matched_count <= 6); /* the four InfiniBand ports make six pairs */
    for (uint32_t i = 0; i < count; i++)
        REQUIRE(pairs[i].src != pairs[i].dst && RB_MAX(pairs[i].src, pairs[i].dst) < 4);
    free(pairs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rb_error error;
    char *text = rb_decode_text(data, size, ORIGIN, &error);
    if (!text) {
        require_line(&error);
        return 0;
    }
    check_decoding_is_final(text);
    check_limits(text);
    check_pairs(text);
    free(text);
    return 0;
}
