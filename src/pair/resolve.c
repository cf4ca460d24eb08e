/* Works out a measurement's settings from the user's options and what its two ports can do. */
#include "measuring.h"

enum {
    FILLING_QPS = 4,
    DEFAULT_DEPTH = 128,
    SOFTWARE_INCAST_DEPTH = 4,
    USUAL_QP_TIMEOUT = 14,   /* 67 ms */
    PATIENT_QP_TIMEOUT = 18, /* 1 s */
    LATENCY_RECEIVES = 64,
    STREAM_RECEIVES = 512,
    LATENCY_INLINE = 256,
    STREAM_INLINE = 64, /* beyond it, copying costs a stream more than the adapter's fetch */
};

typedef struct {
    const rb_test_options *request;
    const rb_kernel *kernel;
    const rb_caps *caps;
    rb_pair_settings *pair;
    rb_error *why;
    const rb_test *test;
} resolver;

static uint32_t given_or(uint32_t value, uint32_t usual)
{
    return value ? value : usual;
}

static uint32_t set_or(uint32_t value, uint32_t usual)
{
    return value == RB_NONE ? usual : value;
}

uint64_t rb_default_size(const rb_kernel *kernel, rb_transport transport, bool fill,
                         const rb_caps *caps)
{
    if (kernel->op == RB_ATOMIC)
        return 8;
    if (kernel->kind == RB_LATENCY)
        return 2;
    /* A bond takes many QPs, and each keeps two messages in flight at least. */
    uint64_t filling = caps->bond_members > 1 ? 128 << 10 : 1 << 20;
    uint64_t size = kernel->kind == RB_BANDWIDTH && fill && !caps->software ? filling : 64 << 10;
    return RB_MIN(size, transport == RB_UD ? caps->mtu : caps->max_message);
}

static bool can_run(const resolver *r)
{
    const rb_caps *caps = r->caps;
    rb_transport transport = r->pair->conn.transport;
    if (r->pair->gpu && !caps->gpu)
        return rb_fail(r->why, "a GPU is broken");
    if (!caps->transports[transport].works)
        return rb_fail(r->why, "the device has no %s transport; %s", rb_transport_names[transport],
                       caps->transports[RB_RC].works   ? "the tests can run with -c RC"
                       : caps->transports[RB_UD].works ? "send_lat and send_bw can run with -c UD"
                                                       : "no test can run on it");
    if (r->kernel->op == RB_ATOMIC && !caps->atomics)
        return rb_fail(r->why, "the device has no atomic operations");
    if (r->kernel->op == RB_READ && !caps->max_reads)
        return rb_fail(r->why, "the device has no RDMA read");
    if (transport == RB_UD && r->pair->size > caps->mtu)
        return rb_fail(r->why, "a UD message must fit in the MTU of %u bytes", caps->mtu);
    if (r->kernel->op == RB_WRITE && r->pair->uses_receives && caps->fabric == RB_IWARP)
        return rb_fail(r->why, "%s needs immediate data, which iWARP lacks",
                       r->request->with_immediate ? "--write_with_imm"
                       : r->pair->gpu             ? "write_lat on GPU memory"
                                                  : "-e");
    return true;
}

static bool within(const resolver *r, const char *option, uint64_t value, uint64_t limit)
{
    return value <= limit ||
           rb_fail(r->why, "%s %" PRIu64 " is above the device's limit of %" PRIu64, option, value,
                   limit);
}

/* rdma_cm takes the path from the system, so some options could only be ignored under it. */
static bool resolve_cm(const resolver *r)
{
    const rb_test_options *request = r->request;
    bool iwarp = r->caps->fabric == RB_IWARP;
    const char *option = NULL;
    if (request->service_level != RB_NONE && request->service_level)
        option = "-S";
    else if (request->mtu && request->mtu != r->caps->mtu)
        option = "-m";
    else if (request->pkey_chosen)
        option = "--pkey or --pkey_index";
    else if (request->qp_timeout != RB_NONE && (iwarp || !HAVE_DECL_RDMA_OPTION_ID_ACK_TIMEOUT))
        option = "-u";
    else if (r->pair->conn.traffic_class && iwarp && r->caps->software)
        option = "-T or --tclass";
    if (option)
        return rb_fail(r->why, "%s cannot be applied under rdma_cm%s; leave it out", option,
                       iwarp ? " on this iWARP device" : "");
    return r->caps->has_ip ||
           rb_fail(r->why, "rdma_cm needs an IP address on the port's network interface");
}

static bool resolve_path(const resolver *r)
{
    /* Software devices lack flow control, and behind other flows would retransmit for ever. */
    bool queues = r->caps->software && (r->pair->together || r->pair->bidirectional);
    const rb_test_options *request = r->request;
    rb_conn_settings *conn = &r->pair->conn;
    conn->use_cm = request->use_cm || r->caps->fabric == RB_IWARP;
    conn->events = request->events;
    conn->srq = request->srq;
    conn->mtu = given_or(request->mtu, 4096);
    conn->service_level = set_or(request->service_level, 0);
    conn->traffic_class = set_or(request->traffic_class, set_or(request->tos, 0));
    conn->class_chosen = request->traffic_class != RB_NONE || request->tos != RB_NONE;
    conn->qp_timeout = set_or(request->qp_timeout, queues ? PATIENT_QP_TIMEOUT : USUAL_QP_TIMEOUT);
    conn->reads = given_or(request->reads, RB_MIN(r->caps->max_reads, 128));
    /* The traffic class travels in the GRH, so InfiniBand must then send one. */
    conn->gid_chosen = request->gid_chosen || conn->traffic_class;
    if (conn->transport == RB_UD && r->pair->size > conn->mtu)
        return rb_fail(r->why, "a UD message must fit in -m %u", conn->mtu);
    return within(r, "-s", r->pair->size, RB_MIN(r->caps->max_message, UINT32_MAX)) &&
           within(r, "-m", request->mtu, r->caps->mtu) &&
           within(r, "-o", request->reads, r->caps->max_reads) && (!conn->use_cm || resolve_cm(r));
}

/* EFA, the device that has no RC, also takes no request that is not signalled. */
static bool signals_all(const resolver *r)
{
    return !r->caps->transports[RB_RC].works;
}

/* A batch is posted in lists and signalled at intervals, so one must divide the other. */
static bool resolve_batch(const resolver *r, uint32_t most)
{
    rb_pair_settings *pair = r->pair;
    uint64_t bytes = pair->verify           ? (4 << 20) / pair->conn.qps
                     : pair->proven_by_read ? 1 << 20
                                            : 256 << 10;
    uint32_t usual = (uint32_t)RB_MAX(RB_MIN(bytes / pair->size, RB_MIN(most, 32)), 1);
    uint32_t list = r->request->post_list,
             every = given_or(r->request->signal_every, signals_all(r));
    if (!list)
        for (list = usual; every % list;)
            list--;
    every = given_or(every, RB_MAX(usual / list, 1) * list);
    pair->post_list = list;
    pair->batch = RB_MAX(list, every);
    pair->signal_every = pair->proven_by_read ? pair->batch : every;
    return pair->batch % RB_MIN(list, every) == 0 ||
           rb_fail(r->why, "one of -l %u and -Q %u must be a multiple of the other", list, every);
}

/*
 * A fan has no warm-up that could find out what its links carry. In a software device's incast
 * that would leave so little in flight that it spared the queue under test.
 */
static bool has_fixed_depth(const resolver *r)
{
    return r->pair->fanned || (r->test->role == RB_INCAST_LOAD && r->caps->software);
}

static uint32_t usual_depth(const resolver *r)
{
    if (!r->pair->fanned)
        return has_fixed_depth(r) ? SOFTWARE_INCAST_DEPTH : DEFAULT_DEPTH;
    double bytes = r->caps->software ? 1 << 20 : RB_MOST_IN_FLIGHT;
    double each = bytes / (double)r->pair->size / r->test->peers / r->pair->conn.qps;
    return (uint32_t)fmin(fmax(each, 2), DEFAULT_DEPTH);
}

static bool resolve_stream(const resolver *r, bool fill)
{
    const rb_test_options *request = r->request;
    const rb_caps *caps = r->caps;
    rb_pair_settings *pair = r->pair;
    rb_conn_settings *conn = &pair->conn;
    uint32_t for_bond = RB_MIN(rb_qps_to_fill_bond(caps->bond_members), RB_MAX_QPS);
    /* Flows that share a port fill it between them. */
    uint32_t sharing = r->test->role == RB_INCAST_LOAD ? 2 : r->test->peers;
    uint32_t filling = sharing ? RB_MAX(for_bond / sharing, 1) : RB_MAX(FILLING_QPS, for_bond);
    conn->qps =
        given_or(given_or(r->test->qps, request->qps), fill && !caps->software ? filling : 1);
    pair->proven_by_read = caps->fabric == RB_IWARP && r->kernel->follow;
    uint32_t room = RB_MIN(caps->max_qp_wr, caps->max_cqe / conn->qps);
    uint32_t receive_room = conn->srq ? RB_MIN(room, caps->max_srq_wr / conn->qps) : room;
    if (!within(r, "-q", conn->qps, RB_MIN(caps->max_qp, caps->max_cqe / (2 * RB_SPARE_SENDS))))
        return false;
    uint32_t each = pair->proven_by_read ? 2 : 1, deepest = (room - RB_SPARE_SENDS) / each;
    pair->depth = given_or(request->tx_depth, RB_MIN(usual_depth(r), deepest));
    bool receives = pair->uses_receives;
    conn->receive_depth = given_or(
        request->rx_depth, receives ? RB_MIN(STREAM_RECEIVES, receive_room) : conn->receive_depth);
    uint32_t most = RB_MIN(pair->depth / 4, receives ? conn->receive_depth / 2 : UINT32_MAX);
    if (!resolve_batch(r, most))
        return false;
    if (!request->tx_depth)
        pair->depth = RB_MAX(pair->depth, RB_MIN(2 * pair->batch, deepest));
    if (!request->rx_depth && receives)
        conn->receive_depth = RB_MAX(conn->receive_depth, RB_MIN(4 * pair->batch, receive_room));
    conn->send_depth = each * pair->depth + RB_SPARE_SENDS;
    conn->new_api &= pair->post_list == 1 && !pair->proven_by_read; /* a list is one call */
    pair->ramp_depth =
        !request->tx_depth && !has_fixed_depth(r) && !pair->verify && conn->transport == RB_RC;
    pair->ramp_size = pair->ramp_depth && fill && !pair->bidirectional && !caps->software;
    if (pair->batch > pair->depth || (receives && pair->batch > conn->receive_depth / 2))
        return rb_fail(r->why, "-l and -Q can be at most the send depth (-t, %u)%s", pair->depth,
                       receives ? " and half the receive depth (-r)" : "");
    return within(r, "-t", pair->depth, deepest) &&
           within(r, "-r", conn->receive_depth, receive_room);
}

static bool resolve_queues(const resolver *r, bool fill)
{
    const rb_test_options *request = r->request;
    rb_pair_settings *pair = r->pair;
    rb_conn_settings *conn = &pair->conn;
    bool streams = r->kernel->kind == RB_BANDWIDTH;
    bool carries = r->kernel->op == RB_WRITE || r->kernel->op == RB_SEND;
    uint32_t granted = r->caps->transports[conn->transport].max_inline;
    uint32_t usual = RB_MIN(granted, streams ? STREAM_INLINE : LATENCY_INLINE);
    if (pair->gpu && set_or(request->inline_size, 0))
        return rb_fail(r->why, "-I: the CPU cannot send GPU memory inline; leave it out");
    if (carries && !pair->gpu)
        conn->inline_size =
            set_or(request->inline_size, pair->size <= usual ? (uint32_t)pair->size : 0);
    conn->new_api = !request->old_post && r->kernel->kind != RB_CHECK &&
                    r->caps->transports[conn->transport].new_api;
    conn->qps = pair->depth = pair->post_list = pair->batch = 1;
    bool rarely = r->kernel->kind == RB_LATENCY && r->kernel->follow && !signals_all(r);
    pair->signal_every = rarely ? RB_RING : 1;
    conn->send_depth = 2 * RB_RING + RB_SPARE_SENDS;
    conn->receive_depth = given_or(request->rx_depth, LATENCY_RECEIVES);
    if (conn->srq && !r->caps->max_srq_wr)
        return rb_fail(r->why, "--use_srq: the device has no shared receive queues");
    return within(r, "-I", conn->inline_size, granted) &&
           (streams ? resolve_stream(r, fill)
                    : within(r, "-r", conn->receive_depth,
                             RB_MIN(r->caps->max_qp_wr, r->caps->max_cqe)));
}

/* A software device is a hundred times slower, and a large fabric has thousands of rounds. */
static double default_duration_s(const resolver *r, const rb_test *test)
{
    bool software = r->caps->software, streams = r->kernel->kind == RB_BANDWIDTH;
    if (test->brief)
        return test->together ? (software ? 0.5 : 0.1)
               : software
                   ? 0.1
                   : fmin(fmax(2 / (double)RB_MAX(test->batches, 1), streams ? 0.015 : 0.005),
                          0.05);
    if (test->together)
        return software ? 2 : 0.5;
    if (software)
        return streams ? 0.25 : 0.1;
    double share_s = 10 / (double)RB_MAX(test->batches, 1);
    return fmin(fmax(share_s, 0.01), 0.25);
}

/* A bond's fuller member drains last. Over eight times what is in flight, that costs little. */
static double shortest_stream_s(const resolver *r)
{
    double in_flight = 2.0 * r->pair->conn.qps * (double)r->pair->size, member_bytes_a_s = 25e9 / 8;
    uint32_t members = r->caps->bond_members;
    return members > 1 && r->kernel->kind == RB_BANDWIDTH
               ? fmin(8 * in_flight / (members * member_bytes_a_s), 0.25)
               : 0;
}

static void resolve_time(const resolver *r, const rb_test *test)
{
    const rb_test_options *request = r->request;
    rb_pair_settings *pair = r->pair;
    pair->iterations = request->iterations;
    pair->duration_s = request->duration_s > 0
                           ? request->duration_s
                           : fmax(default_duration_s(r, test), shortest_stream_s(r));

    if (test->role == RB_HOST_LOAD || test->role == RB_INCAST_LOAD) {
        pair->iterations = 0;
        pair->duration_s = r->caps->software ? 1 : 0.1;
    }
    if (r->kernel->kind == RB_CHECK &&
        (test->added_check || (!pair->iterations && request->duration_s <= 0)))
        pair->iterations = r->caps->software ? 4 : 16;
    pair->until_settled = r->kernel->kind == RB_LATENCY && !pair->iterations &&
                          request->duration_s <= 0 && !test->together;
    /* The load starts before the latency that is measured under it, and ends after it. */
    double load_s = 0.2 + 1.5 * pair->duration_s, barrier_skew_s = 0.05;
    if (test->role == RB_LOADED) {
        pair->delay_s = barrier_skew_s + pair->duration_s / 10;
        pair->load_s = load_s - barrier_skew_s;
    }
    if (test->role == RB_LOAD)
        pair->duration_s = load_s;
}

rb_resolution rb_pair_resolve(const rb_test_options *request, const rb_test *test,
                              const rb_caps *caps, rb_pair_settings *pair, rb_error *why)
{
    const rb_kernel *kernel = test->kernel;
    resolver r = {request, kernel, caps, pair, why, test};
    *pair = (rb_pair_settings){.kernel = (uint32_t)(kernel - rb_kernels),
                               .size = test->size,
                               .together = test->together,
                               .fanned = test->peers > 0,
                               .gpu = test->gpu,
                               .bidirectional = test->bidirectional,
                               .compare_and_swap = request->compare_and_swap,
                               .verify = request->verify && kernel->kind != RB_CHECK,
                               .histogram = request->histogram,
                               .conn.transport = test->transport};
    /* A write raises no event. On UC, or in a GPU, only a completion shows that it arrived. */
    bool immediate = request->with_immediate || test->transport != RB_RC ||
                     ((request->events || test->gpu) && kernel->kind == RB_LATENCY);
    pair->uses_receives = kernel->op == RB_SEND || (kernel->op == RB_WRITE && immediate);
    if (!can_run(&r))
        return RB_SKIPPED;
    if (!resolve_path(&r) || !resolve_queues(&r, test->fill))
        return RB_REFUSED;
    resolve_time(&r, test);
    return RB_READY;
}
