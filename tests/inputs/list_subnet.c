/* list_subnet [CABLES ROUTES]: a line for each cable and route of those files, or of the live
 * subnet. */
#include "rdmabench/fabric.h"
#include "rdmabench/host.h"

#include <stdio.h>

static rb_label end_text(const rb_topology *topology, uint32_t index, uint32_t port)
{
    const rb_switch *own = &topology->switches[index];
    return rb_label_of("%" PRIx64 " %u %u %s", own->guid, own->lid, port, own->name);
}

static void list(const rb_topology *topology, const rb_routes *routes)
{
    RB_EACH (const rb_switch_link, link, topology->links, topology->link_count) {
        rb_label ends[] = {end_text(topology, link->a, link->a_port),
                           end_text(topology, link->b, link->b_port)};
        bool swap = strcmp(ends[0].text, ends[1].text) > 0;
        printf("link %s - %s %ux%s\n", ends[swap].text, ends[!swap].text, link->rate.lanes,
               link->rate.speed);
    }
    RB_EACH (const rb_attachment, to, topology->attachments, topology->attachment_count) {
        printf("host %s %s %" PRIx64 " %u - %s %ux%s\n", to->host, to->device, to->guid, to->lid,
               end_text(topology, to->switch_index, to->switch_port).text, to->rate.lanes,
               to->rate.speed);
        for (uint32_t i = 0; i < routes->switch_count; i++)
            if (routes->tables[i] && to->lid < routes->tables[i]->lid_count &&
                routes->tables[i]->ports[to->lid])
                printf("route %u %s\n", to->lid,
                       end_text(topology, i, routes->tables[i]->ports[to->lid]).text);
    }
}

int main(int argc, char **argv)
{
    static rb_subnets subnets;
    static rb_topology topology;
    static rb_routes routes;
    rb_error error;
    bool good =
        argc == 3
            ? (subnets.cables.data = rb_read_text_file(argv[1], RB_TOPOLOGY_MAX_BYTES, &error)) &&
                  (subnets.routes.data = rb_read_text_file(argv[2], RB_ROUTES_MAX_BYTES, &error))
            : rb_scan_subnets(&subnets, NULL, NULL, &error);
    if (!good || !rb_topology_parse(subnets.cables.data, "cables", &topology, &error) ||
        !rb_routes_parse(subnets.routes.data, "routes", &topology, &routes, &error) ||
        !rb_routes_check(&routes, &topology, &error)) {
        fprintf(stderr, "list_subnet: %s\n", error.text);
        return 1;
    }
    list(&topology, &routes);
    return 0;
}
