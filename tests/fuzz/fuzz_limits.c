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
    static rb_endpoint endpoints[] = {
        {.host = "node01", .port = {.device = "mlx5_0", .number = 1}},
        {.host = "node01", .port = {.device = "mlx5_1", .number = 1}},
        {.host = "node02.a", .port = {.device = "mlx5_0", .number = 1}},
        {.host = "node03.a", .port = {.device = "mlx5_1", .number = 1}},
        {.host = "node03.b", .port = {.device = "mlx5_1", .number = 2, .fabric = RB_ROCE}},
    };
    const rb_result result = {.endpoints = endpoints, .rank_count = RB_COUNT(endpoints)};
    rb_error error;
    rb_pair *pairs;
    uint32_t count;
    if (!rb_pairs_parse(text, ORIGIN, &result, &pairs, &count, &error)) {
        require_line(&error);
        return;
    }
    REQUIRE(count >= 1 && count <= 6); /* the four InfiniBand ports make six pairs */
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
