/* RDMA ports: finding them, opening one, and registering memory with it. */
#ifndef RDMABENCH_PORT_H
#define RDMABENCH_PORT_H

#include "rdmabench/machine.h"

#include <infiniband/verbs.h>
#include <sys/socket.h>

enum {
    RB_MAX_PORTS = 256, /* of a host */
    RB_MAX_GIDS = 8,
    RB_MAX_EVENTS = 4,
    RB_TRANSPORTS = RB_UD + 1,
};

/* Every port of this host in PCI order, whatever its state. The caller frees the array. */
bool rb_ports_list(rb_port_info **ports, uint32_t *count, rb_error *error);
/* That order, for qsort(). */
int rb_port_order(const void *left, const void *right);

/* Best first. */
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
    uint32_t mtu, max_qp, max_qp_wr, max_cqe, max_srq_wr, max_reads;
    uint64_t max_message;
    struct {
        bool works, new_api;
        uint32_t max_inline; /* not probed beyond what was wanted */
    } transports[RB_TRANSPORTS];
} rb_caps;

/* RB_NONE leaves a choice to the port. */
typedef struct {
    uint32_t gid_index, pkey, pkey_index;
    uint32_t inline_size;
    bool use_cm;
} rb_port_choice;

typedef struct {
    bool flap; /* the port went down or changed its address */
    uint64_t time_ms;
    char text[112];
} rb_event;

typedef struct {
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_pd *qp_pd; /* with a thread domain, where the device has them */
    struct ibv_td *td;
    struct rdma_event_channel *cm_channel;
    struct rdma_cm_id *cm_id; /* keeps librdmacm's context open */
    struct sockaddr_storage ip;
    uint8_t number;
    uint32_t gid_index;
    uint16_t pkey, pkey_index;
    rb_caps caps;
    rb_address address;
    rb_event events[RB_MAX_EVENTS]; /* not reported yet */
    uint32_t event_count;
    _Atomic uint32_t closing; /* links that are being torn down in the background */
} rb_port;

/* Brings `info` up to date. On failure too, the port must be closed. */
bool rb_port_open(rb_port *port, rb_port_info *info, const rb_port_choice *choice, rb_error *error);
void rb_port_close(rb_port *port);

/* Looks the address up again, and takes in asynchronous events. */
void rb_port_refresh(rb_port *port);
/* Takes in asynchronous events, and appends their names to `words` unless that is NULL. */
void rb_port_take_events(rb_port *port, rb_error *words);

typedef struct {
    rb_buffer buffer;
    struct ibv_mr *mr;
    bool relaxed;
} rb_region;

/* Registers the region's buffer. `all_bytes` is the rank's whole need, for the error. */
bool rb_region_register(rb_region *region, const rb_port *port, bool relaxed, size_t all_bytes,
                        rb_error *error);
void rb_region_close(rb_region *region);

#endif
