/* RDMA ports, and the queue pairs between two of them. */
#pragma once

#include "rdmabench/memory.h"

#include <infiniband/verbs.h>
#include <sys/socket.h>

enum {
    RB_MAX_PORTS = 256, /* of a host */
    RB_MAX_GIDS = 8,
    RB_MAX_EVENTS = 4,
    RB_TRANSPORTS = RB_UD + 1,
};

/*
 * Every port of this host that has a GID table, in PCI order, whatever its state. A device that
 * will not open is one port with `open_error`, unless it is withheld. The caller frees the array,
 * and closes the map.
 */
bool rb_ports_list(rb_found_port **ports, uint32_t *count, rb_pci_map *map, rb_error *error);

/* The kinds of GID, best first. */
typedef enum {
    RB_GID_V2_IPV4,
    RB_GID_V2_IPV6,
    RB_GID_V2_IPV4_LOCAL,
    RB_GID_V2_LINK_LOCAL,
    RB_GID_V1,
    RB_GID_INFINIBAND,
} rb_gid_kind;
extern const char *const rb_gid_kind_names[];

typedef struct {
    union ibv_gid value;
    uint32_t index;
    rb_gid_kind kind;
} rb_gid;

/* How a port can be addressed now. */
typedef struct {
    bool active, needs_grh;
    bool routable; /* some GID of the whole table is not link-local */
    uint16_t lid;
    uint32_t mtu;
    uint32_t gid_count;
    rb_gid gids[RB_MAX_GIDS]; /* best first */
} rb_address;

/* The GIDs that two ends should use. False if they have no kind in common. */
bool rb_gids_match(const rb_address *a, const rb_address *b, const rb_gid **of_a,
                   const rb_gid **of_b);

/* What an open port can do, found by query and by trying. */
typedef struct {
    rb_fabric fabric;
    bool software, atomics, has_ip;
    bool gpu; /* it has one that works */
    uint32_t mtu, max_qp, max_qp_wr, max_cqe, max_srq_wr, max_reads;
    uint32_t bond_members; /* of two ports, the larger */
    uint64_t max_message;
    struct {
        bool works, new_api;
        uint32_t max_inline; /* not probed beyond what was wanted */
    } transports[RB_TRANSPORTS];
} rb_caps;
/* What two ports can both do. */
rb_caps rb_caps_shared(const rb_caps *a, const rb_caps *b);

/* RB_NONE leaves a choice to the port. */
typedef struct {
    uint32_t gid_index, pkey, pkey_index;
    uint32_t inline_size;
    bool use_cm;
} rb_port_choice;

enum {
    RB_MOST_PKEYS = 16
};

/* The keys that a port may use, the best first. A key's top bit is full membership. */
typedef struct {
    uint16_t keys[RB_MOST_PKEYS], slots[RB_MOST_PKEYS];
    uint32_t count;
} rb_pkeys;

typedef struct {
    bool flap; /* the port went down or changed its address */
    uint64_t time_ms;
    char text[112];
} rb_event;

typedef struct {
    struct ibv_context *context;
    struct ibv_context *own_context; /* for port events, where `context` is librdmacm's */
    struct ibv_pd *pd;
    struct ibv_pd *qp_pd; /* with a thread domain, where the device has them */
    struct ibv_td *td;
    struct rdma_event_channel *cm_channel;
    struct rdma_cm_id *cm_id; /* keeps librdmacm's context open */
    struct sockaddr_storage ip;
    uint8_t number;
    uint32_t gid_index;
    rb_pkeys pkeys;
    uint32_t traffic_class; /* that its host has set up for RoCE */
    bool class_imposed;     /* by the driver, on RC and UC, whatever they ask for */
    rb_caps caps;
    rb_address address;
    rb_event events[RB_MAX_EVENTS]; /* not reported yet */
    uint32_t event_count;
    struct rb_connection *spare; /* an old one whose queues may serve again, or NULL */
    _Atomic uint32_t closing;    /* connections that a background thread is tearing down */
} rb_open_port;

/*
 * Brings `found` up to date. On failure too, the port must be closed; `open_error` is then set if
 * the device is at fault, and not the options or the limits of the process.
 */
bool rb_port_open(rb_open_port *port, rb_found_port *found, const rb_port_choice *choice,
                  rb_error *error);
void rb_port_close(rb_open_port *port);

/* Looks the address up again, and takes in asynchronous events. */
void rb_port_refresh(rb_open_port *port);
/* Takes in asynchronous events, and appends their names to any `words`. True if one was fatal. */
bool rb_port_take_events(rb_open_port *port, rb_error *words);

/* `all_bytes` is the worker's whole need, for the error. */
bool rb_port_register(const rb_open_port *port, rb_buffer *buffer, bool relaxed, size_t all_bytes,
                      rb_error *error);

enum {
    RB_MAX_QPS = 1024,
    RB_GRH_BYTES = 40, /* precede what a UD queue receives */
};

/* The same at both ends. */
typedef struct {
    rb_transport transport;
    bool use_cm, events, srq, new_api;
    bool reuses;       /* it may take the port's spare queues, and leave its own */
    uint32_t keep_key; /* unless 0: a spare with the same key and flow stays connected as it is */
    uint32_t qps, send_depth, receive_depth, inline_size, reads;
    uint32_t mtu; /* at most */
    uint32_t service_level, traffic_class, qp_timeout;
    bool class_chosen; /* else each end of a RoCE pair takes its own host's */
    bool gid_chosen;   /* by -x, so InfiniBand sends a GRH too */
    uint64_t flow;     /* seeds the flow labels, so that a pair keeps its path */
    uint64_t token;    /* random; under rdma_cm it tells this run's connections from strangers' */
} rb_conn_settings;

static inline bool rb_conn_is_reusable(const rb_conn_settings *settings)
{
    return settings->reuses && settings->transport == RB_RC && !settings->use_cm &&
           !settings->srq && !settings->events;
}

/* Where the other end may write and read. */
typedef struct {
    uint64_t data, control;
    uint32_t data_key, control_key;
} rb_keys;

/* What one end sends the other out of band, so that they can connect. */
typedef struct {
    rb_label label;
    rb_address address;
    rb_pkeys pkeys;
    uint32_t nonce;
    uint32_t kept; /* the two old nonces, if its queues are still connected to the peer's; else 0 */
    struct sockaddr_storage ip; /* under rdma_cm; with the port number where it listens */
    rb_keys keys;               /* under rdma_cm these travel as private data instead */
    uint32_t qp_numbers[RB_MAX_QPS];
} rb_conn_info;

typedef struct {
    struct ibv_qp *qp;
    struct ibv_qp_ex *extended;
    struct ibv_ah *ah;
    uint32_t remote_qp, qkey;
    struct rdma_cm_id *id;
} rb_queue_pair;

/* Takes note of a queue pair, and posts its receives unless it is `kept`, with its old ones. */
typedef bool rb_post_receives_fn(void *context, uint32_t queue, bool kept);

typedef struct rb_connection {
    rb_open_port *port;
    rb_conn_settings settings;
    bool lead; /* it connects; the other end accepts */
    rb_post_receives_fn *post_receives;
    void *context;
    rb_keys own_keys;

    struct ibv_comp_channel *channel;
    struct ibv_cq *send_cq, *receive_cq;
    struct ibv_cq_ex *extended_send_cq;
    struct ibv_srq *srq;
    rb_queue_pair *queues;
    struct rdma_event_channel *cm_channel;
    struct rdma_cm_id *listener;
    double timeout_s, deadline_s; /* of connecting */
    uint32_t route_retries;       /* left, for a peer whose address is not resolved in time */

    rb_conn_info own, peer;
    uint32_t pkey; /* which of its own keys it uses */
    uint32_t mtu;
    uint32_t flow_label; /* of the first queue pair, where routers may hash it; else 0 */
    const char *addressing;
    bool connected;
    rb_status status; /* after a call has returned false */
    rb_error why;
} rb_connection;

rb_connection *rb_conn_new(rb_open_port *port, const rb_conn_settings *settings, bool lead,
                           rb_keys keys, rb_post_receives_fn *post_receives, void *context);
/* Makes the queues or the listener, and fills in `own` but for its label. */
bool rb_conn_open(rb_connection *conn);
/* Once `peer` is filled in. Returns within `timeout_s`. */
bool rb_conn_connect(rb_connection *conn, double timeout_s);
void rb_conn_close(rb_connection *conn);
/* The same once all of its traffic has ended well. It may become the port's spare. */
void rb_conn_retire(rb_connection *conn);

/* Whether the last byte of a write to this end is the last to land. */
bool rb_conn_in_order(const rb_connection *conn);
/* Names both hosts, ports and addresses, and the MTU, for an error. */
rb_error rb_conn_path(const rb_connection *conn);
