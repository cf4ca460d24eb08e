/* A link's life, and connecting it by addresses that MPI carried. */
#include "internal.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

enum {
    QKEY = 0x52424e43,
    HOP_LIMIT = 64,
    RNR_TIMER_640_US = 12
};

size_t rb_card_bytes(const rb_link_spec *spec)
{
    return offsetof(rb_card, qp_numbers) + spec->qps * sizeof(uint32_t);
}

rb_link *rb_link_new(rb_open_port *port, const rb_link_spec *spec, bool lead, rb_keys keys,
                     rb_prime_fn *prime, void *context)
{
    rb_link *link = rb_alloc(1, sizeof *link);
    link->port = port;
    link->spec = *spec;
    link->lead = lead;
    link->own_keys = keys;
    link->prime = prime;
    link->context = context;
    link->queues = rb_alloc(spec->qps, sizeof *link->queues);
    link->addressing = "";
    uint64_t now = rb_monotonic_ns();
    link->own.nonce = (uint32_t)rb_random(&now);
    return link;
}

rb_status rb_verbs_failure(rb_status status, const char *doing, rb_error *error)
{
    rb_fail(error, "cannot %s: %s", doing,
            errno == EINTR ? "no answer before the deadline" : strerror(errno));
    return status;
}

static bool modify(const rb_queue *queue, struct ibv_qp_attr *attr, int mask)
{
    int failure = ibv_modify_qp(queue->qp, attr, mask | IBV_QP_STATE);
    errno = failure > 0 ? failure : errno;
    return !failure;
}

static bool to_init(const rb_link *link, const rb_queue *queue)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .pkey_index = link->port->pkey_index,
                               .port_num = link->port->number,
                               .qkey = QKEY,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE};
    if (link->spec.transport == RB_RC)
        attr.qp_access_flags |=
            IBV_ACCESS_REMOTE_READ | (link->port->caps.atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0);
    return modify(queue, &attr,
                  IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                      (link->spec.transport == RB_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
}

rb_status rb_link_open(rb_link *link, rb_error *error)
{
    rb_port_refresh(link->port);
    link->own.address = link->port->address;
    link->own.pkey = link->spec.use_cm ? 0 : link->port->pkey;
    if (!link->own.address.active) {
        rb_fail(error, "the port is down");
        return RB_PORT_DOWN;
    }
    if (!rb_link_make_cqs(link))
        return rb_verbs_failure(RB_HOST_ERROR, "make completion queues", error);
    if (link->spec.use_cm)
        return rb_cm_open(link, error);
    link->own.keys = link->own_keys;
    for (uint32_t i = 0; i < link->spec.qps; i++) {
        if (!rb_link_make_qp(link, i) || !to_init(link, &link->queues[i]) ||
            !link->prime(link->context, i))
            return rb_verbs_failure(RB_HOST_ERROR, "make a queue pair", error);
        link->own.qp_numbers[i] = link->queues[i].qp->qp_num;
    }
    return RB_OK;
}

/* The lead's table comes first at both ends, so that they break ties alike. */
static bool match_gids(const rb_link *link, const rb_gid **own, const rb_gid **peer)
{
    return link->lead ? rb_gids_match(&link->own.address, &link->peer.address, own, peer)
                      : rb_gids_match(&link->peer.address, &link->own.address, peer, own);
}

static bool uses_gids(const rb_link *link)
{
    return link->port->caps.fabric != RB_INFINIBAND || link->spec.gid_chosen ||
           link->own.address.needs_grh || link->peer.address.needs_grh ||
           (link->own.address.active && !link->own.address.lid); /* EFA */
}

rb_status rb_link_route(rb_link *link, uint32_t index, struct ibv_ah_attr *route, rb_error *error)
{
    *route = (struct ibv_ah_attr){.dlid = link->peer.address.lid,
                                  .sl = (uint8_t)link->spec.service_level,
                                  .is_global = uses_gids(link),
                                  .port_num = link->port->number};
    link->addressing = "LID";
    if (!route->is_global)
        return RB_OK;
    const rb_gid *own, *peer;
    if (!match_gids(link, &own, &peer)) {
        rb_fail(error, "the two ports have no kind of GID in common; check their IP addresses");
        return RB_CONNECT_FAILED;
    }
    /* Switches hash the flow label. It is fixed for a pair, so that a retest keeps its path. */
    uint64_t flow = link->spec.flow + index;
    route->grh = (struct ibv_global_route){.dgid = peer->value,
                                           .flow_label = 1 + rb_random_below(&flow, 0xfffff),
                                           .sgid_index = (uint8_t)own->index,
                                           .hop_limit = HOP_LIMIT,
                                           .traffic_class = (uint8_t)link->spec.traffic_class};
    link->addressing =
        own->kind == RB_GID_INFINIBAND ? "LID and GRH" : rb_gid_kind_names[own->kind];
    return RB_OK;
}

static rb_status connect_queue(rb_link *link, uint32_t index, rb_error *error)
{
    static const struct {
        int to_receive, to_send;
    } masks[] = {
        [RB_RC] = {IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                   IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                       IBV_QP_MAX_QP_RD_ATOMIC},
        [RB_UC] = {IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN, IBV_QP_SQ_PSN},
        [RB_UD] = {0, IBV_QP_SQ_PSN},
    };
    const rb_link_spec *spec = &link->spec;
    rb_queue *queue = &link->queues[index];
    queue->remote_qp = link->peer.qp_numbers[index];
    queue->qkey = QKEY;
    /* QP numbers are reused, so each link counts packets from a new start: stray ones miss. */
    uint32_t first_packet = (link->own.nonce ^ link->peer.nonce) & 0xffffff;
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR,
                               .path_mtu = (enum ibv_mtu)(__builtin_ctz(link->mtu) - 7),
                               .dest_qp_num = queue->remote_qp,
                               .rq_psn = first_packet,
                               .sq_psn = first_packet,
                               .max_dest_rd_atomic = (uint8_t)spec->reads,
                               .max_rd_atomic = (uint8_t)spec->reads,
                               .min_rnr_timer = RNR_TIMER_640_US,
                               .timeout = (uint8_t)spec->qp_timeout,
                               .retry_cnt = RB_RETRIES,
                               .rnr_retry = RB_RETRIES};
    rb_status status = rb_link_route(link, index, &attr.ah_attr, error);
    if (status != RB_OK)
        return status;
    if (spec->transport == RB_UD)
        queue->ah = ibv_create_ah(link->port->pd, &attr.ah_attr);
    if ((spec->transport == RB_UD && !queue->ah) ||
        !modify(queue, &attr, masks[spec->transport].to_receive))
        return rb_verbs_failure(RB_CONNECT_FAILED, "find a route to the peer", error);
    attr.qp_state = IBV_QPS_RTS;
    if (!modify(queue, &attr, masks[spec->transport].to_send))
        return rb_verbs_failure(RB_CONNECT_FAILED, "make the queue pair ready to send", error);
    return RB_OK;
}

/* rdma_cm takes the MTU from the connecting side or the subnet manager, and offers no choice. */
static rb_status learn_mtu(rb_link *link, rb_error *error)
{
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr initial;
    if (link->spec.transport != RB_RC || link->port->caps.fabric == RB_IWARP ||
        ibv_query_qp(link->queues[0].qp, &attr, IBV_QP_PATH_MTU, &initial))
        return RB_OK;
    uint32_t smaller = link->mtu;
    link->mtu = 128U << attr.path_mtu;
    if (link->mtu <= smaller)
        return RB_OK;
    rb_fail(error,
            "rdma_cm chose a larger MTU than the %u that both ports take; give them one MTU, or "
            "leave out -R",
            smaller);
    return RB_CONNECT_FAILED;
}

rb_status rb_link_connect(rb_link *link, double timeout_s, rb_error *error)
{
    link->mtu = RB_MIN(link->spec.mtu, RB_MIN(link->own.address.mtu, link->peer.address.mtu));
    rb_status status = RB_OK;
    if (link->spec.use_cm) {
        rb_break_calls_after(timeout_s);
        status = rb_cm_connect(link, timeout_s, error);
        rb_break_calls_after(0);
        status = status == RB_OK ? learn_mtu(link, error) : status;
        link->addressing = "rdma_cm";
    }
    for (uint32_t i = 0; !link->spec.use_cm && status == RB_OK && i < link->spec.qps; i++)
        status = connect_queue(link, i, error);
    link->connected = status == RB_OK;
    return status;
}

static void tear_down(rb_link *link)
{
    for (uint32_t i = 0; i < link->spec.qps; i++)
        rb_link_drop_qp(&link->queues[i]);
    if (link->listener)
        rdma_destroy_id(link->listener);
    if (link->cm_channel)
        rdma_destroy_event_channel(link->cm_channel);
    if (link->srq)
        ibv_destroy_srq(link->srq);
    if (link->receive_cq)
        ibv_destroy_cq(link->receive_cq);
    if (link->send_cq)
        ibv_destroy_cq(link->send_cq);
    if (link->channel)
        ibv_destroy_comp_channel(link->channel);
    free(link->queues);
    free(link);
}

static void *tear_down_slowly(void *argument)
{
    rb_open_port *port = ((rb_link *)argument)->port;
    tear_down(argument);
    port->closing--;
    return NULL;
}

void rb_link_close(rb_link *link)
{
    for (rb_queue *queue = link->queues; link->connected && queue < link->queues + link->spec.qps;
         queue++) {
        if (queue->id && link->spec.transport == RB_RC)
            rdma_disconnect(queue->id);
        /* Stuck work would otherwise hold up the destruction. */
        modify(queue, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, 0);
    }
    /* Destroying a half-made iWARP connection takes 10 s, and no signal shortens that. */
    pthread_t thread;
    if (link->spec.use_cm && !link->connected && link->queues[0].id) {
        rb_open_port *port = link->port;
        port->closing++;
        if (!pthread_create(&thread, NULL, tear_down_slowly, link)) {
            pthread_detach(thread);
            return;
        }
        port->closing--;
    }
    tear_down(link);
}

bool rb_link_in_order(const rb_link *link, enum ibv_wr_opcode opcode)
{
#if HAVE_DECL_IBV_QUERY_QP_DATA_IN_ORDER
    return ibv_query_qp_data_in_order(link->queues[0].qp, opcode, 0) == 1;
#else
    (void)link, (void)opcode;
    return false;
#endif
}

static rb_label end_text(const rb_link *link, const rb_card *card, const rb_gid *gid)
{
    char address[64] = "no address";
    if (card->ip.ss_family)
        getnameinfo((const struct sockaddr *)&card->ip, sizeof card->ip, address, sizeof address,
                    NULL, 0, NI_NUMERICHOST);
    else if (!uses_gids(link))
        RB_SET(address, "LID %u", card->address.lid);
    else if (card->address.gid_count)
        rb_gid_text(gid, address, sizeof address);
    rb_label text;
    RB_SET(text.text, "%s (%s%s)", card->label.text,
           !card->ip.ss_family && uses_gids(link) ? "GID " : "", address);
    return text;
}

rb_error rb_link_path(const rb_link *link)
{
    const rb_gid *own = link->own.address.gids, *peer = link->peer.address.gids;
    match_gids(link, &own, &peer);
    rb_error path;
    rb_fail(&path, "%s to %s, MTU %u", end_text(link, &link->own, own).text,
            end_text(link, &link->peer, peer).text, link->mtu);
    if (link->peer.pkey && (link->own.pkey ^ link->peer.pkey) & 0x7fff)
        rb_fail(&path, "%s, in different partitions (0x%04x and 0x%04x): choose one with --pkey",
                path.text, link->own.pkey, link->peer.pkey);
    return path;
}
