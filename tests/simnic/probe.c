/* probe rc|uc|ud CASE: does one thing, right or wrong, on a host with two ports. */
#include "rig.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static struct end a, b;
static struct request request;

static enum ibv_wc_status run(enum ibv_wr_opcode opcode, uint32_t length)
{
    prepare(&request, &a, &b, opcode, length);
    REQUIRE(!post(&a, &request));
    return await(a.send_cq).status;
}

static void early_transition(void)
{
    ibv_modify_qp(a.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE);
}

static void early_missing_attribute(void)
{
    ibv_modify_qp(a.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTR}, IBV_QP_STATE);
}

static void early_extra_attribute(void)
{
    ibv_modify_qp(a.qp, &(struct ibv_qp_attr){0}, IBV_QP_TIMEOUT);
}

static void early_pkey_index(void)
{
    ibv_modify_qp(a.qp, &(struct ibv_qp_attr){.pkey_index = 9}, IBV_QP_PKEY_INDEX);
}

static void early_no_grh(void)
{
    ibv_create_ah(a.pd, &(struct ibv_ah_attr){.port_num = 1});
}

static void just_post(void)
{
    post(&a, &request);
}

static void expect(enum ibv_wc_status status)
{
    REQUIRE(!post(&a, &request) && await(a.send_cq).status == status);
}

static void bad_lkey(void)
{
    request.sge.lkey = b.mr->lkey;
    expect(IBV_WC_LOC_PROT_ERR);
}

static void bad_rkey(void)
{
    request.wr.wr.rdma.rkey = a.mr->rkey;
    expect(IBV_WC_REM_ACCESS_ERR);
}

static void past_the_end(void)
{
    request.wr.wr.rdma.remote_addr += BUFFER_BYTES - request.sge.length + 1;
    expect(IBV_WC_REM_ACCESS_ERR);
}

static void no_access(void)
{
    struct ibv_mr *mr =
        ibv_reg_mr_iova2(b.pd, b.buffer, 64, (uintptr_t)b.buffer, IBV_ACCESS_REMOTE_READ);

    request.wr.wr.rdma.rkey = mr->rkey;
    expect(IBV_WC_REM_ACCESS_ERR);
    ibv_dereg_mr(mr);
}

static void short_receive(void)
{
    post_receive(&b, 7);
    REQUIRE(run(IBV_WR_SEND, 8) == IBV_WC_REM_INV_REQ_ERR);
}

static void send_unexpected(void)
{
    printf("%d\n", run(IBV_WR_SEND, 8));
}

static void fill_send_queue(void)
{
    request.wr.send_flags = 0;
    for (int i = 0; i < DEPTH; i++)
        REQUIRE(!post(&a, &request));
    REQUIRE(post(&a, &request));
}

static void fill_receive_queue(void)
{
    for (int i = 0; i < DEPTH; i++)
        REQUIRE(!post_receive(&a, 8));
    REQUIRE(post_receive(&a, 8));
}

static void fill_cq(void)
{
    for (int i = 0; i <= a.send_cq->cqe; i++)
        REQUIRE(!post(&a, &request));
}

static void long_inline(void)
{
    request.wr.send_flags |= IBV_SEND_INLINE;
    REQUIRE(post(&a, &request));
}

static void post_read(void)
{
    request.wr.opcode = IBV_WR_RDMA_READ;
    REQUIRE(post(&a, &request));
}

static void wide_atomic(void)
{
    prepare(&request, &a, &b, IBV_WR_ATOMIC_FETCH_AND_ADD, 16);
    REQUIRE(post(&a, &request));
}

static void no_data_setter(void)
{
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(a.qp);

    ibv_wr_start(qp);
    ibv_wr_send(qp);
    REQUIRE(ibv_wr_complete(qp));
}

static void stray_end_poll(void)
{
    struct ibv_cq_ex *cq = ibv_create_cq_ex(a.context, &(struct ibv_cq_init_attr_ex){.cqe = 1});

    ibv_end_poll(cq);
    ibv_destroy_cq(ibv_cq_ex_to_cq(cq));
}

static void destroy_used_cq(void)
{
    REQUIRE(ibv_destroy_cq(a.send_cq));
}

/* The sender makes no call after its post, and the receiver sleeps. */
static void unacknowledged_event(void)
{
    struct ibv_cq *cq;
    void *context;

    prepare(&request, &a, &b, IBV_WR_SEND, 0);
    REQUIRE(!post_receive(&b, 0) && !ibv_req_notify_cq(b.recv_cq, 0) && !post(&a, &request));
    REQUIRE(!ibv_get_cq_event(b.channel, &cq, &context) && cq == b.recv_cq);
}

static void sleep_on_channel(void)
{
    unacknowledged_event();
    ibv_ack_cq_events(b.recv_cq, 1);
    REQUIRE(await(b.recv_cq).status == IBV_WC_SUCCESS);
}

static void move_pattern(enum ibv_wr_opcode opcode, uint32_t length)
{
    bool reads = opcode == IBV_WR_RDMA_READ, receives = !reads && opcode != IBV_WR_RDMA_WRITE;
    unsigned char *from = reads ? b.buffer : a.buffer, *to = reads ? a.buffer : b.buffer;
    uint32_t skip = a.ah ? 40 : 0;

    for (uint32_t i = 0; i < length; i++)
        from[i] = (unsigned char)(i * 7 + length + opcode);
    memset(to, 0, BUFFER_BYTES);
    REQUIRE((!receives || !post_receive(&b, BUFFER_BYTES)) &&
            run(opcode, length) == IBV_WC_SUCCESS);
    if (receives) {
        struct ibv_wc wc = await(b.recv_cq);
        REQUIRE(wc.status == IBV_WC_SUCCESS && wc.byte_len == length + skip);
        REQUIRE(opcode == IBV_WR_SEND || (wc.wc_flags & IBV_WC_WITH_IMM && wc.imm_data == 42));
    }
    REQUIRE(memcmp(to + skip, from, length) == 0 && to[skip + length] == 0);
}

static void data(void)
{
    static const uint32_t lengths[] = {0, 1, 8, 9, 2048, 60000, 60000};
    int first = a.ah ? IBV_WR_SEND : IBV_WR_RDMA_WRITE;
    int last = a.qp->qp_type == IBV_QPT_RC ? IBV_WR_RDMA_READ : IBV_WR_SEND_WITH_IMM;

    for (int opcode = first; opcode <= last; opcode++)
        for (int i = 0; i < (a.ah ? 5 : 7); i++)
            move_pattern((enum ibv_wr_opcode)opcode, lengths[i]);
}

static void atomics(void)
{
    uint64_t *found = (uint64_t *)a.buffer, *word = (uint64_t *)b.buffer;

    *word = 5;
    prepare(&request, &a, &b, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
    request.wr.wr.atomic.compare_add = 6;
    expect(IBV_WC_SUCCESS);
    REQUIRE(*found == 5 && *word == 11);
    request.wr.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
    request.wr.wr.atomic.swap = 99;
    expect(IBV_WC_SUCCESS);
    REQUIRE(*found == 11 && *word == 11);
    request.wr.wr.atomic.compare_add = 11;
    expect(IBV_WC_SUCCESS);
    REQUIRE(*word == 99);
}

/* Prints, for each of four writes, its status, or "x" if the bytes that arrived are wrong. */
static void writes(void)
{
    for (int i = 1; i <= 4; i++) {
        memset(a.buffer, i, 64);
        enum ibv_wc_status status = run(IBV_WR_RDMA_WRITE, 64);
        if (status == IBV_WC_SUCCESS && memcmp(a.buffer, b.buffer, 64) != 0)
            printf("x ");
        else
            printf("%d ", status);
    }
}

static void events(void)
{
    struct ibv_async_event event;

    for (int i = 0; i < 2; i++) {
        REQUIRE(!ibv_get_async_event(a.context, &event));
        printf("%d ", event.event_type);
        ibv_ack_async_event(&event);
    }
}

static void moved_gid(void)
{
    struct ibv_gid_entry gids[4];

    REQUIRE(run(IBV_WR_RDMA_WRITE, 8) == IBV_WC_SUCCESS);
    run(IBV_WR_RDMA_WRITE, 8);
    events();
    REQUIRE(ibv_query_gid_table(a.context, gids, 4, 0) == 1);
    printf("%u ", gids[0].gid_index);
}

static void receive_statuses(void)
{
    REQUIRE(!post_receive(&b, 8) && !post_receive(&b, 8));
    printf("%d ", run(IBV_WR_SEND, 8));
    for (int i = 0; i < 2; i++)
        printf("%d ", await(b.recv_cq).status);
}

/* Every write puts a new value in all bytes, so a last byte ahead of the first is out of order. */
static void *watch_order(void *seen)
{
    volatile unsigned char *buffer = b.buffer;

    for (unsigned char last = buffer[63]; (unsigned char)(last - buffer[0]) != 1; last = buffer[63])
        sched_yield();
    *(_Atomic bool *)seen = true;
    return NULL;
}

static void disorder(void)
{
    _Atomic bool seen = false;
    pthread_t watcher;

    REQUIRE(!pthread_create(&watcher, NULL, watch_order, (void *)&seen));
    for (int value = 1; !atomic_load(&seen); value++) {
        memset(a.buffer, value, 64);
        expect(IBV_WC_SUCCESS);
    }
    pthread_join(watcher, NULL);
}

/* Each round opens a pair of its own, so engines change hands between threads. */
static void *stream_alone(void *seed)
{
    struct end from = {0}, to = {0};
    struct request own;

    for (int round = 0; round < 4; round++) {
        end_open(&from, 0, IBV_QPT_RC);
        end_open(&to, 1, IBV_QPT_RC);
        end_connect(&from, &to);
        end_connect(&to, &from);
        for (int i = 0; i < 250; i++) {
            memset(from.buffer, *(int *)seed + i, 8192);
            prepare(&own, &from, &to, IBV_WR_SEND, 8192);
            REQUIRE(!post_receive(&to, 8192) && !post(&from, &own));
            REQUIRE(!await(from.send_cq).status && !await(to.recv_cq).status);
            REQUIRE(memcmp(from.buffer, to.buffer, 8192) == 0);
        }
        end_close(&from);
        end_close(&to);
    }
    return NULL;
}

static void threads(void)
{
    int seeds[] = {0, 64, 128, 192};
    pthread_t ids[4];

    for (int i = 0; i < 4; i++)
        REQUIRE(!pthread_create(&ids[i], NULL, stream_alone, &seeds[i]));
    for (int i = 0; i < 4; i++)
        pthread_join(ids[i], NULL);
}

static void first_device(void)
{
    printf("%s ", ibv_get_device_name(a.context->device));
}

#define CASE(name)  \
    {               \
#name, name \
    }
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(early_transition),
    CASE(early_missing_attribute),
    CASE(early_extra_attribute),
    CASE(early_pkey_index),
    CASE(early_no_grh),
    {"early_post", just_post},
    CASE(just_post),
    CASE(bad_lkey),
    CASE(bad_rkey),
    CASE(past_the_end),
    CASE(no_access),
    CASE(short_receive),
    CASE(send_unexpected),
    CASE(fill_send_queue),
    CASE(fill_receive_queue),
    CASE(fill_cq),
    CASE(long_inline),
    CASE(post_read),
    CASE(wide_atomic),
    CASE(no_data_setter),
    CASE(stray_end_poll),
    CASE(destroy_used_cq),
    CASE(unacknowledged_event),
    CASE(sleep_on_channel),
    CASE(data),
    CASE(atomics),
    CASE(writes),
    CASE(events),
    CASE(disorder),
    CASE(moved_gid),
    CASE(receive_statuses),
    CASE(threads),
    CASE(first_device),
};

int main(int argc, char **argv)
{
    size_t i = 0;

    REQUIRE(argc == 3);
    enum ibv_qp_type type = strcmp(argv[1], "rc") == 0   ? IBV_QPT_RC
                            : strcmp(argv[1], "uc") == 0 ? IBV_QPT_UC
                                                         : IBV_QPT_UD;
    while (strcmp(cases[i].name, argv[2]) != 0)
        REQUIRE(++i < sizeof(cases) / sizeof(cases[0]));
    end_open(&a, 0, type);
    end_open(&b, 1, type);
    if (strncmp(argv[2], "early_", 6) != 0) {
        end_connect(&a, &b);
        end_connect(&b, &a);
    }
    prepare(&request, &a, &b, IBV_WR_RDMA_WRITE, 64);
    cases[i].run();
    end_close(&a);
    end_close(&b);
    puts("done");
    return 0;
}
