/*
 * stranger SOURCE ADDRESS PORT [BYTES]: knocks at a test's own rdma_cm listener with BYTES of wrong
 * private data, and prints the answer. Exits 0 if rejected, 1 if accepted, 2 otherwise.
 */
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TIMEOUT_MS = 30000,
    MAX_PRIVATE_DATA = 56
};

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "stranger: %s\n", what);
        exit(2);
    }
}

static struct sockaddr *parse_address(const char *host, const char *port)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV}, *found = NULL;

    require(getaddrinfo(host, port, &hints, &found) == 0, "addresses and the port must be numeric");
    return found->ai_addr;
}

static struct rdma_cm_event *next_event(struct rdma_event_channel *channel)
{
    struct rdma_cm_event *event = NULL;

    require(poll(&(struct pollfd){.fd = channel->fd, .events = POLLIN}, 1, TIMEOUT_MS) == 1 &&
                rdma_get_cm_event(channel, &event) == 0,
            "no answer");
    return event;
}

static void expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
    struct rdma_cm_event *event = next_event(channel);

    require(event->event == type, rdma_event_str(event->event));
    rdma_ack_cm_event(event);
}

static struct rdma_cm_id *prepare(struct sockaddr *source, struct sockaddr *target)
{
    struct rdma_event_channel *channel = rdma_create_event_channel();
    struct ibv_qp_init_attr init = {.cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
    struct rdma_cm_id *id = NULL;

    require(channel && rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) == 0, "no rdma_cm");
    require(rdma_resolve_addr(id, source, target, TIMEOUT_MS) == 0, "cannot resolve the address");
    expect(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
    require(rdma_resolve_route(id, TIMEOUT_MS) == 0, "cannot resolve the route");
    expect(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    require(rdma_create_qp(id, NULL, &init) == 0, "cannot create a QP");
    return id;
}

static int report(const struct rdma_cm_event *event)
{
    const unsigned char *data = event->param.conn.private_data;
    int rejected = event->event == RDMA_CM_EVENT_REJECTED;
    int accepted = event->event == RDMA_CM_EVENT_ESTABLISHED;

    printf("%s status=%d\nprivate_data=",
           rejected   ? "rejected"
           : accepted ? "accepted"
                      : rdma_event_str(event->event),
           event->status);
    for (int i = 0; data && i < event->param.conn.private_data_len; i++)
        printf("%02x", data[i]);
    putchar('\n');
    return rejected ? 0 : accepted ? 1 : 2;
}

int main(int argc, char **argv)
{
    unsigned char wrong[MAX_PRIVATE_DATA];
    char *end = "";

    require(argc == 4 || argc == 5, "usage: stranger SOURCE ADDRESS PORT [BYTES]");
    long bytes = argc == 5 ? strtol(argv[4], &end, 10) : MAX_PRIVATE_DATA;
    require(!*end && bytes >= 0 && bytes <= MAX_PRIVATE_DATA, "BYTES is 0 to 56");
    memset(wrong, 0x5a, sizeof(wrong));

    struct rdma_cm_id *id = prepare(parse_address(argv[1], "0"), parse_address(argv[2], argv[3]));
    struct rdma_conn_param request = {
        .private_data = bytes ? wrong : NULL, .private_data_len = (uint8_t)bytes, .retry_count = 3};
    require(rdma_connect(id, &request) == 0, "cannot connect");
    return report(next_event(id->channel));
}
