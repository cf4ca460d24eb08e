/* Two QPs in one process, on sim0 and sim1, for the device's own tests. */
#ifndef SIMNIC_RIG_H
#define SIMNIC_RIG_H

#include <infiniband/verbs.h>
#include <stdbool.h>

enum {
    DEPTH = 64,
    BUFFER_BYTES = 1 << 16,
    QKEY = 7,
};

struct end {
    struct ibv_context *context;
    struct ibv_port_attr port;
    struct ibv_gid_entry gid; /* the last in the table */
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    struct ibv_cq *send_cq, *recv_cq;
    struct ibv_qp *qp;
    struct ibv_ah *ah;
    struct ibv_mr *mr;
    unsigned char *buffer;
};

struct request {
    struct ibv_send_wr wr;
    struct ibv_sge sge;
};

#define REQUIRE(condition) require(condition, #condition, __LINE__)
void require(bool holds, const char *text, int line);

void end_open(struct end *end, int device, enum ibv_qp_type type);
void end_connect(struct end *end, const struct end *peer);
void end_close(struct end *end);
int post_receive(const struct end *end, uint32_t length);
void prepare(struct request *request, const struct end *from, const struct end *to,
             enum ibv_wr_opcode opcode, uint32_t length);
int post(const struct end *end, struct request *request);
struct ibv_wc await(struct ibv_cq *cq);

#endif
