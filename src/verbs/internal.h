/* What the files of src/verbs share. */
#pragma once

#include "rdmabench/verbs.h"

#include <arpa/inet.h>
#include <errno.h>
#include <rdma/rdma_cma.h>

/* address.c. `gid_index` is RB_NONE for the best of the table. */
void rb_address_read(struct ibv_context *context, uint8_t number, const struct ibv_port_attr *attr,
                     uint32_t gid_index, rb_address *address);
bool rb_conn_route(rb_connection *conn, uint32_t index, struct ibv_ah_attr *route);

/* devices.c. Leaves errno set when it fails. */
bool rb_port_describe(struct ibv_context *context, uint8_t number, uint32_t gid_index,
                      rb_found_port *found, rb_address *address);
/*
 * Whether a call that failed so speaks of the device, and not of this process's rights or limits.
 */
bool rb_is_device_fault(int cause);
void rb_port_mark_broken(rb_port_info *info, const char *doing, int cause);

/* partitions.c. Keys go by value, since their slots differ among hosts. */
bool rb_find_pkeys(rb_open_port *port, const rb_port_choice *choice, uint32_t slots, bool omni_path,
                   rb_error *error);
/* Which of its own keys reaches the peer best, or RB_NONE. */
uint32_t rb_shared_pkey(const rb_connection *conn);

/* queues.c. These leave errno set when they fail. */
bool rb_conn_make_cqs(rb_connection *conn);
bool rb_conn_make_qp(rb_connection *conn, uint32_t index);
bool rb_conn_set_remote(const rb_connection *conn, rb_queue_pair *queue, uint32_t qp_number,
                        uint32_t qkey, struct ibv_ah_attr *route);
void rb_conn_drop_qp(rb_queue_pair *queue);

/* Both record why the connection failed, the second by errno, and yield false. */
#define rb_conn_fail(conn, code, ...) ((conn)->status = (code), rb_fail(&(conn)->why, __VA_ARGS__))
#define rb_conn_cannot(conn, code, doing)            \
    rb_conn_fail(conn, code, "cannot %s: %s", doing, \
                 errno == EINTR ? "no answer before the deadline" : strerror(errno))

/* cm.c */
bool rb_cm_find_address(rb_open_port *port, const char *device);
bool rb_cm_open(rb_connection *conn);
bool rb_cm_connect(rb_connection *conn, double timeout_s);

/* Seven retries would mean "for ever": after receiver-not-ready, and on rxe after timeouts too. */
enum {
    RB_RETRIES = 6
};
