/* Shared among the files of this module. */
#ifndef VERBS_INTERNAL_H
#define VERBS_INTERNAL_H

#include "rdmabench/verbs.h"

/* address.c. `gid_index` is RB_NONE for the best of the table. */
void rb_address_read(struct ibv_context *context, uint8_t number, const struct ibv_port_attr *attr,
                     uint32_t gid_index, rb_address *address);
void rb_gid_text(const rb_gid *gid, char *text, size_t size);
rb_status rb_conn_route(rb_connection *conn, uint32_t index, struct ibv_ah_attr *route,
                        rb_error *error);

/* devices.c */
bool rb_port_describe(struct ibv_context *context, uint8_t number, uint32_t gid_index,
                      rb_found_port *found, rb_address *address);

/* queues.c. These leave errno set when they fail. */
bool rb_conn_make_cqs(rb_connection *conn);
bool rb_conn_make_qp(rb_connection *conn, uint32_t index);
void rb_conn_drop_qp(rb_queue_pair *queue);

/* events.c. Says what could not be done, and why by errno. Returns `status`. */
rb_status rb_verbs_failure(rb_status status, const char *doing, rb_error *error);

/* cm.c */
bool rb_cm_find_address(rb_open_port *port, const char *device);
rb_status rb_cm_open(rb_connection *conn, rb_error *error);
rb_status rb_cm_connect(rb_connection *conn, double timeout_s, rb_error *error);

/* Seven would mean "for ever": always for receiver-not-ready, and on rxe for both. */
enum {
    RB_RETRIES = 6
};

#endif
