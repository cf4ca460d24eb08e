/* Forwarding tables of the sample fabric: they are refused with a line, or keep every way when
 * saved. */
#include "fuzz.h"

#include "rdmabench/fabric.h"

static const rb_topology *sample(void)
{
    static rb_topology topology;
    rb_error error;
    if (!topology.switch_count) {
        RB_AUTO char *text = rb_read_text_file("tests/inputs/samples/fabric.ibnetdiscover",
                                               RB_TOPOLOGY_MAX_BYTES, &error);
        REQUIRE(text && rb_topology_parse(text, "sample", &topology, &error));
    }
    return &topology;
}

static void check_routes(const rb_routes *routes, const rb_topology *topology)
{
    rb_routes again;
    rb_error error;
    RB_AUTO char *kept = rb_routes_text(routes, topology);
    REQUIRE(rb_routes_parse(kept, ORIGIN, topology, &again, &error));
    REQUIRE(rb_routes_check(routes, topology, &error) == rb_routes_check(&again, topology, &error));
    RB_EACH (const rb_attachment, to, topology->attachments, topology->attachment_count) {
        for (uint32_t from = 0; from < topology->switch_count; from++) {
            uint32_t legs[RB_MOST_LEGS], same[RB_MOST_LEGS],
                count = rb_route(routes, from, to, legs);
            REQUIRE(count == rb_route(&again, from, to, same));
            for (uint32_t i = 0; count != RB_NONE && i < count; i++)
                REQUIRE(legs[i] == same[i] && legs[i] < 2 * topology->link_count);
        }
    }
    rb_routes_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rb_error error;
    rb_routes routes;
    RB_AUTO char *text = rb_decode_text(data, size, ORIGIN, &error);
    if (text && rb_routes_parse(text, ORIGIN, sample(), &routes, &error)) {
        check_routes(&routes, sample());
        rb_routes_free(&routes);
    } else {
        require_line(&error);
    }
    return 0;
}
