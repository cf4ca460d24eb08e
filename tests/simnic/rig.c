#include "rig.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static const unsigned ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                               IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

void require(bool holds, const char *text, int line)
{
    if (!holds) {
        printf("line %d: not true: %s\n", line, text);
        exit(1);
    }
}

static void open_port(struct end *end, int device)
{
    int count = 0;
    struct ibv_device **list = ibv_get_device_list(&count);
    struct ibv_gid_entry gids[16];

    REQUIRE(device < count && (end->context = ibv_open_device(list[device])));
    ibv_free_device_list(list);
    REQUIRE(ibv_query_port(end->context, 1, &end->port) == 0);
    ssize_t found = ibv_query_gid_table(end->context, gids, 16, 0);
    REQUIRE(found > 0);
    end->gid = gids[found - 1];
}

void end_open(struct end *end, int device, enum ibv_qp_type type)
{
    open_port(end, device);
    end->buffer =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(end->buffer != MAP_FAILED && (end->pd = ibv_alloc_pd(end->context)));
    REQUIRE((end->mr = ibv_reg_mr_iova2(end->pd, end->buffer, BUFFER_BYTES, (uintptr_t)end->buffer,
                                        ACCESS)));
    REQUIRE((end->channel = ibv_create_comp_channel(end->context)));
    REQUIRE((end->send_cq = ibv_create_cq(end->context, DEPTH / 2, NULL, NULL, 0)));
    REQUIRE((end->recv_cq = ibv_create_cq(end->context, DEPTH, NULL, end->channel, 0)));

    struct ibv_qp_init_attr_ex init = {
        .send_cq = end->send_cq,
        .recv_cq = end->recv_cq,
        .cap = {DEPTH, DEPTH, 1, 1, 16},
        .qp_type = type,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = end->pd,
        .send_ops_flags = IBV_QP_EX_WITH_SEND,
    };
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT, .qkey = QKEY, .qp_access_flags = ACCESS, .port_num = 1};
    REQUIRE((end->qp = ibv_create_qp_ex(end->context, &init)));
    REQUIRE(!ibv_modify_qp(end->qp, &attr,
                           IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                               (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)));
}

void end_connect(struct end *end, const struct end *peer)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = IBV_MTU_2048,
        .dest_qp_num = peer->qp->qp_num,
        .ah_attr = {.grh = {.dgid = peer->gid.gid, .sgid_index = (uint8_t)end->gid.gid_index},
                    .dlid = peer->port.lid,
                    .sl = 3,
                    .is_global = end->port.flags & IBV_QPF_GRH_REQUIRED,
                    .port_num = 1},
        .max_rd_atomic = 1,
        .max_dest_rd_atomic = 1,
        .timeout = 8,
        .retry_cnt = 7,
    };
    int rtr = IBV_QP_STATE, rts = IBV_QP_STATE | IBV_QP_SQ_PSN;

    if (end->qp->qp_type == IBV_QPT_UD)
        REQUIRE((end->ah = ibv_create_ah(end->pd, &attr.ah_attr)));
    else
        rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    if (end->qp->qp_type == IBV_QPT_RC) {
        rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
        rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    }
    REQUIRE(!ibv_modify_qp(end->qp, &attr, rtr));
    attr.qp_state = IBV_QPS_RTS;
    REQUIRE(!ibv_modify_qp(end->qp, &attr, rts));
}

void end_close(struct end *end)
{
    REQUIRE(!ibv_destroy_qp(end->qp) && (!end->ah || !ibv_destroy_ah(end->ah)));
    REQUIRE(!ibv_destroy_cq(end->send_cq) && !ibv_destroy_cq(end->recv_cq));
    REQUIRE(!ibv_destroy_comp_channel(end->channel) && !ibv_dereg_mr(end->mr));
    REQUIRE(!ibv_dealloc_pd(end->pd) && !ibv_close_device(end->context));
    munmap(end->buffer, BUFFER_BYTES);
}

int post_receive(const struct end *end, uint32_t length)
{
    struct ibv_sge sge = {(uintptr_t)end->buffer, length, end->mr->lkey};
    struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1}, *bad;

    return ibv_post_recv(end->qp, &wr, &bad);
}

void prepare(struct request *request, const struct end *from, const struct end *to,
             enum ibv_wr_opcode opcode, uint32_t length)
{
    struct ibv_send_wr *wr = &request->wr;

    request->sge = (struct ibv_sge){(uintptr_t)from->buffer, length, from->mr->lkey};
    *wr = (struct ibv_send_wr){.sg_list = &request->sge,
                               .num_sge = length > 0,
                               .opcode = opcode,
                               .send_flags = IBV_SEND_SIGNALED,
                               .imm_data = 42};
    if (from->ah) {
        wr->wr.ud.ah = from->ah;
        wr->wr.ud.remote_qpn = to->qp->qp_num;
        wr->wr.ud.remote_qkey = QKEY;
    } else if (opcode >= IBV_WR_ATOMIC_CMP_AND_SWP) {
        wr->wr.atomic.remote_addr = (uintptr_t)to->buffer;
        wr->wr.atomic.rkey = to->mr->rkey;
    } else {
        wr->wr.rdma.remote_addr = (uintptr_t)to->buffer;
        wr->wr.rdma.rkey = to->mr->rkey;
    }
}

int post(const struct end *end, struct request *request)
{
    struct ibv_send_wr *bad;

    return ibv_post_send(end->qp, &request->wr, &bad);
}

struct ibv_wc await(struct ibv_cq *cq)
{
    struct ibv_wc wc;

    while (ibv_poll_cq(cq, 1, &wc) == 0)
        sched_yield();
    return wc;
}
