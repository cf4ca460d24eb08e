/* A real fabric's ibnetdiscover output, which is kept outside the source tree. */
#include "inputs.h"

#include "rdmabench/fabric.h"

#include <stdio.h>

static void every_port_is_found(void **state)
{
    rb_topology topology;
    rb_error error;
    assert_true(rb_topology_parse(*state, "f", &topology, &error));
    assert_int_equal(topology.switch_count, 40);
    assert_int_equal(topology.link_count, 532);
    assert_int_equal(topology.attachment_count, 582 - 40); /* less the aggregation nodes */
    for (uint32_t i = 0; i < topology.attachment_count; i++) {
        rb_port_info port = {.guid = topology.attachments[i].guid};
        assert_ptr_equal(rb_topology_find(&topology, "", &port), &topology.attachments[i]);
    }
    rb_topology_free(&topology);
}

int main(void)
{
    char *text = read_source_file("../shared/topologies/ndr-superpod.ibnetdiscover");
    if (!text) {
        /* cmocka's own skip() prints "not ok", which automake counts as a failure. */
        puts("1..0 # SKIP ../shared/topologies is absent");
        return 0;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(every_port_is_found, text)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free(text);
    return failures;
}
