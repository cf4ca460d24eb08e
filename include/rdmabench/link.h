/* The queues between two ranks. Transports and ways to connect differ here and nowhere else. */
#ifndef RDMABENCH_LINK_H
#define RDMABENCH_LINK_H

#include "rdmabench/port.h"

enum {
    RB_MAX_QPS = 1024,
    RB_GRH_BYTES = 40, /* precede what a UD queue receives */
};

/* The same at both ends. */
typedef struct {
    rb_transport transport;
    bool use_cm, events, srq, new_api;
    uint32_t qps, send_depth, receive_depth, inline_size, reads;
    uint32_t mtu; /* at most */
    uint32_t service_level, traffic_class, qp_timeout;
    bool gid_chosen; /* by -x, so InfiniBand sends a GRH too */
    uint64_t flow;   /* equal flows take equal paths */
    uint64_t token;  /* the run's secret */
    double timeout_s;
} rb_link_spec;

/* Where the other end may write and read. */
typedef struct {
    uint64_t data, control;
    uint32_t data_key, control_key;
} rb_keys;

/* What one end tells the other over MPI. */
typedef struct {
    rb_label label;
    rb_address address;
    uint16_t pkey;
    uint32_t nonce;
    struct sockaddr_storage ip; /* under rdma_cm; with the port number where it listens */
    rb_keys keys;               /* under rdma_cm these travel as private data instead */
    uint32_t qp_numbers[RB_MAX_QPS];
} rb_card;
size_t rb_card_bytes(const rb_link_spec *spec);

typedef struct {
    struct ibv_qp *qp;
    struct ibv_qp_ex *extended;
    struct ibv_ah *ah;
    uint32_t remote_qp, qkey;
    struct rdma_cm_id *id;
} rb_queue;

/* Posts a new queue's receives, before it is connected. */
typedef bool rb_prime_fn(void *context, uint32_t queue);

typedef struct {
    rb_port *port;
    rb_link_spec spec;
    bool lead; /* it connects; the other end accepts */
    rb_prime_fn *prime;
    void *context;
    rb_keys own_keys;

    struct ibv_comp_channel *channel;
    struct ibv_cq *send_cq, *receive_cq;
    struct ibv_cq_ex *extended_send_cq;
    struct ibv_srq *srq;
    rb_queue *queues;
    struct rdma_event_channel *cm_channel;
    struct rdma_cm_id *listener;

    rb_card own, peer;
    uint32_t mtu;
    const char *addressing;
    bool connected;
} rb_link;

rb_link *rb_link_new(rb_port *port, const rb_link_spec *spec, bool lead, rb_keys keys,
                     rb_prime_fn *prime, void *context);
/* Makes the queues or the listener, and fills in `own` but for its label. */
rb_status rb_link_open(rb_link *link, rb_error *error);
/* Once `peer` is filled in. Returns within the spec's timeout. */
rb_status rb_link_connect(rb_link *link, rb_error *error);
void rb_link_close(rb_link *link);

/* Whether a message's last byte arrives last, here. */
bool rb_link_in_order(const rb_link *link, enum ibv_wr_opcode opcode);
/* Both hosts, ports and addresses, and the MTU. */
rb_error rb_link_path(const rb_link *link);

/* A failed completion in words, with what to check. */
rb_status rb_completion_failure(enum ibv_wc_status status, uint32_t vendor_error, rb_error *error);

#endif
