/* Making completion queues and queue pairs, and probing for what a device grants. */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>

static struct ibv_cq_ex *make_extended_cq(const rb_open_port *port, uint32_t depth,
                                          struct ibv_comp_channel *channel)
{
    struct ibv_cq_init_attr_ex attr = {.cqe = depth,
                                       .channel = channel,
                                       .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
                                       .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED};
    struct ibv_cq_ex *cq = ibv_create_cq_ex(port->context, &attr);
    attr.comp_mask = attr.flags = 0;
    return cq ? cq : ibv_create_cq_ex(port->context, &attr);
}

bool rb_link_make_cqs(rb_link *link)
{
    const rb_link_spec *spec = &link->spec;
    struct ibv_context *context = link->port->context;
    if (spec->events) {
        link->channel = ibv_create_comp_channel(context);
        if (!link->channel)
            return false;
        fcntl(link->channel->fd, F_SETFL, O_NONBLOCK);
    }
    /* As deep as the queues: after an error every request completes, signalled or not. */
    uint32_t sends = spec->qps * spec->send_depth, receives = spec->qps * spec->receive_depth;
    if (spec->new_api) {
        link->extended_send_cq = make_extended_cq(link->port, sends, link->channel);
        link->send_cq = link->extended_send_cq ? ibv_cq_ex_to_cq(link->extended_send_cq) : NULL;
    } else {
        link->send_cq = ibv_create_cq(context, (int)sends, NULL, link->channel, 0);
    }
    if (link->send_cq)
        link->receive_cq = ibv_create_cq(context, (int)receives, NULL, link->channel, 0);
    if (link->receive_cq && spec->srq) {
        struct ibv_srq_init_attr attr = {.attr = {.max_wr = receives, .max_sge = 1}};
        link->srq = ibv_create_srq(link->port->pd, &attr);
    }
    return link->receive_cq && (!spec->srq || link->srq);
}

#if HAVE_DECL_IBV_WR_START
static void ask_for_new_api(const rb_link *link, struct ibv_qp_init_attr_ex *attr)
{
    attr->comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    attr->send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
    if (link->spec.transport != RB_UD)
        attr->send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
    if (link->spec.transport == RB_RC)
        attr->send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ;
    if (link->spec.transport == RB_RC && link->port->caps.atomics)
        attr->send_ops_flags |=
            IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP;
}
#endif

bool rb_link_make_qp(rb_link *link, uint32_t index)
{
    static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD};
    const rb_link_spec *spec = &link->spec;
    rb_queue *queue = &link->queues[index];
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = link->send_cq,
        .recv_cq = link->receive_cq,
        .srq = link->srq,
        .cap = {.max_send_wr = spec->send_depth,
                .max_recv_wr = link->srq ? 0 : spec->receive_depth,
                .max_send_sge = 1,
                .max_recv_sge = link->srq ? 0 : 1,
                .max_inline_data = spec->inline_size},
        .qp_type = types[spec->transport],
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = link->port->qp_pd,
    };
#if HAVE_DECL_IBV_WR_START
    if (spec->new_api)
        ask_for_new_api(link, &attr);
#endif
    if (queue->id)
        queue->qp = rdma_create_qp_ex(queue->id, &attr) ? NULL : queue->id->qp;
    else
        queue->qp = ibv_create_qp_ex(link->port->context, &attr);
#if HAVE_DECL_IBV_WR_START
    if (queue->qp && spec->new_api)
        queue->extended = ibv_qp_to_qp_ex(queue->qp);
#endif
    if (queue->qp &&
        (attr.cap.max_inline_data < spec->inline_size || (spec->new_api && !queue->extended))) {
        errno = EOPNOTSUPP;
        return false;
    }
    return queue->qp;
}

void rb_link_drop_qp(rb_queue *queue)
{
    if (queue->qp && queue->id)
        rdma_destroy_qp(queue->id);
    else if (queue->qp)
        ibv_destroy_qp(queue->qp);
    if (queue->ah)
        ibv_destroy_ah(queue->ah);
    if (queue->id)
        rdma_destroy_id(queue->id);
    *queue = (rb_queue){0};
}

static bool can_make(rb_open_port *port, rb_transport transport, bool new_api, uint32_t inline_size)
{
    rb_link_spec spec = {.transport = transport,
                         .new_api = new_api,
                         .qps = 1,
                         .send_depth = 16,
                         .receive_depth = 16,
                         .inline_size = inline_size};
    rb_link *link = rb_link_new(port, &spec, true, (rb_keys){0}, NULL, NULL);
    bool made = rb_link_make_cqs(link) && rb_link_make_qp(link, 0);
    int cause = errno;
    rb_link_close(link);
    errno = cause;
    return made;
}

bool rb_port_probe(rb_open_port *port, uint32_t inline_size)
{
    bool any = false;
    rb_transport last = port->caps.fabric == RB_IWARP ? RB_RC : RB_UD;
    for (rb_transport transport = RB_RC; transport <= last; transport++) {
        bool new_api = HAVE_DECL_IBV_WR_START && can_make(port, transport, true, 0);
        if (!new_api && !can_make(port, transport, false, 0)) {
            if (errno == ENOMEM)
                return false; /* not a missing feature */
            continue;
        }
        /* No query gives the largest inline size. */
        uint32_t granted = 0, refused = inline_size + 1;
        for (uint32_t size = inline_size; size > granted; size = (granted + refused) / 2)
            *(can_make(port, transport, new_api, size) ? &granted : &refused) = size;
        port->caps.transports[transport].works = any = true;
        port->caps.transports[transport].new_api = new_api;
        port->caps.transports[transport].max_inline = granted;
    }
    return any;
}
