/* The life of devices, queues and connections. */
#include "trace.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NAME_SIZE = 128,
    PAUSE_STEP_US = 20000,
    PAUSE_STEPS = 1500,
};

static struct ibv_qp *trace_qp(struct ibv_qp *qp, bool signal_all)
{
    if (!qp)
        return NULL;
    struct traced *traced = traced_add(qp);
    traced->qp_num = qp->qp_num;
    traced->signal_all = signal_all;
    log_line("create %d %s %d %#x", traced->number,
             qp->qp_type == IBV_QPT_RC   ? "RC"
             : qp->qp_type == IBV_QPT_UC ? "UC"
                                         : "UD",
             number_of(qp->srq), qp->qp_num);
    return qp;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
    struct ibv_qp *qp = traced_find(context)->real.context.create_qp_ex(context, init);

    if (trace_qp(qp, init->sq_sig_all) && init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
        divert_builders(ibv_qp_to_qp_ex(qp));
    return qp;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init)
{
    struct ibv_cq_init_attr_ex wider = *init;

    wider.wc_flags |= IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN;
    struct ibv_cq_ex *cq = traced_find(context)->real.context.create_cq_ex(context, &wider);
    if (cq)
        divert_polling(cq);
    return cq;
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct ibv_context *context = REAL(ibv_open_device, "IBVERBS_1.1")(device);

    if (!context)
        return NULL;
    struct verbs_context *verbs = verbs_get_ctx(context);
    traced_add(context)->real.context = *verbs;
    divert_data_path(context);
    if (verbs->create_qp_ex)
        verbs->create_qp_ex = create_qp_ex;
    if (verbs->create_cq_ex)
        verbs->create_cq_ex = create_cq_ex;
    return context;
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
    return trace_qp(REAL(ibv_create_qp, "IBVERBS_1.1")(pd, init), init->sq_sig_all);
}

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
    struct ibv_srq *srq = REAL(ibv_create_srq, "IBVERBS_1.1")(pd, init);

    if (srq)
        traced_add(srq);
    return srq;
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
    traced_remove(cq);
    return REAL(ibv_destroy_cq, "IBVERBS_1.1")(cq);
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
    log_line("destroy %d", number_of(qp));
    log_flush();
    traced_remove(qp);
    return REAL(ibv_destroy_qp, "IBVERBS_1.1")(qp);
}

/* Names both ends as the peer will, so that the two logs can be matched. */
static void log_ends(struct ibv_qp *qp, const struct ibv_qp_attr *attr)
{
    const struct ibv_ah_attr *address = &attr->ah_attr;
    char own[NAME_SIZE] = "?", peer[NAME_SIZE] = "?";
    struct ibv_port_attr port;
    union ibv_gid gid;

    if (address->is_global &&
        ibv_query_gid(qp->context, address->port_num, address->grh.sgid_index, &gid) == 0) {
        inet_ntop(AF_INET6, &gid, own, sizeof(own));
        inet_ntop(AF_INET6, &address->grh.dgid, peer, sizeof(peer));
    } else if (ibv_query_port(qp->context, address->port_num, &port) == 0) {
        snprintf(own, sizeof(own), "%u", port.lid);
        snprintf(peer, sizeof(peer), "%u", address->dlid);
    }
    log_line("ends %d %s/%u %s/%u", number_of(qp), own, qp->qp_num, peer, attr->dest_qp_num);
}

EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    static const char *const states[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};

    if (attr_mask & IBV_QP_AV)
        log_ends(qp, attr);
    if (attr_mask & IBV_QP_STATE && attr->qp_state <= IBV_QPS_ERR)
        log_line("modify %d %s", number_of(qp), states[attr->qp_state]);
    return REAL(ibv_modify_qp, "IBVERBS_1.1")(qp, attr, attr_mask);
}

static const char *address_text(char text[NAME_SIZE], const struct sockaddr *address,
                                char separator)
{
    char host[64] = "?", port[8] = "?";

    getnameinfo(address, sizeof(struct sockaddr_storage), host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, NAME_SIZE, "%s%c%s", host, separator, port);
    return text;
}

static void log_connection(const char *event, struct rdma_cm_id *id)
{
    char own[NAME_SIZE], peer[NAME_SIZE];

    log_line("%s %d %s %s", event, number_of(id->qp),
             address_text(own, rdma_get_local_addr(id), '/'),
             address_text(peer, rdma_get_peer_addr(id), '/'));
}

EXPORT int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    const char *awaited = getenv("TRACE_LISTEN_WAIT");
    char own[NAME_SIZE];
    int error = REAL(rdma_listen, "RDMACM_1.0")(id, backlog);

    if (error)
        return error;
    log_line("listen %s", address_text(own, rdma_get_local_addr(id), ' '));
    log_flush();
    for (int i = 0; awaited && i < PAUSE_STEPS && access(awaited, F_OK) != 0; i++)
        usleep(PAUSE_STEP_US);
    return 0;
}

EXPORT int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    log_connection("connect", id);
    return REAL(rdma_connect, "RDMACM_1.0")(id, conn_param);
}

EXPORT int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    log_connection("accept", id);
    return REAL(rdma_accept, "RDMACM_1.0")(id, conn_param);
}

EXPORT int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    log_connection("reject", id);
    return REAL(rdma_reject, "RDMACM_1.0")(id, private_data, private_data_len);
}

EXPORT int rdma_disconnect(struct rdma_cm_id *id)
{
    log_connection("disconnect", id);
    return REAL(rdma_disconnect, "RDMACM_1.0")(id);
}
