/* What the parts of the preloaded library share within one process. */
#ifndef SIMNIC_SIMNIC_H
#define SIMNIC_SIMNIC_H

#include "fabric.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

enum {
    MAX_EVENTS = 256,
    MAX_CQE = 1 << 22,
    GRH_BYTES = 40,
    RECENT_COPIES = 16,
    MAX_MAPPED = 128,
};

struct context {
    struct engine *engine;
    struct port *port;
    int index; /* of the port */
    int objects;
    int event_count;
    struct ibv_async_event events[MAX_EVENTS];
    uint64_t edges[MAX_FAULTS]; /* starts and ends of each fault already announced */
    struct verbs_context verbs;
};

struct pd {
    struct ibv_pd verbs; /* a parent domain has its protection domain's handle */
    struct pd *inner;
    struct ibv_td *td;
    int users;
};

struct completion {
    struct ibv_wc wc;
    struct qp *qp; /* whose send queue is free up to `sequence` once this is polled */
    uint32_t sequence;
};

struct cq {
    union {
        struct ibv_cq verbs;
        struct ibv_cq_ex ex;
    };
    struct engine *engine;
    struct shared_cq *shared;
    struct completion *ring;
    uint32_t head, count, capacity, events;
    struct ibv_wc current;
    uint64_t wc_flags;
    bool polling;
    int users, source_count;
    struct rq **sources; /* receive queues that complete here, once for each QP */
};

struct rq {
    struct ibv_srq verbs;
    struct engine *engine;
    struct shared_rq *shared;
    struct receive *ring;
    uint64_t tail, reaped;
    uint32_t handle, capacity;
    int users;
};

struct address {
    struct path out, back;
    struct ibv_ah_attr attr;
    struct gid_slot source;
    bool costless; /* takes no time and meets no fault */
};

struct ah {
    struct ibv_ah verbs;
    struct address address;
};

struct message {
    uint64_t wr_id, remote, operand, swap;
    char *local;
    const struct ah *ah;
    enum ibv_wr_opcode opcode;
    enum ibv_wc_status status;
    uint32_t length, lkey, rkey, imm, flags, qpn, qkey, sequence;
    /* The rest is used only by messages that wait in the engine. */
    bool timed;      /* `due` is known */
    double end;      /* the flow's byte count once this has left */
    double due;      /* of its delivery, then of its completion */
    uint64_t copies; /* the QP's count of copies when this was posted */
};

struct copy {
    const char *from, *to;
    uint32_t length;
    uint64_t number, receives;
};

/* A process's last sight of a flow. */
struct flow_view {
    uint64_t epoch;
    double served, at, rate;
};

struct qp {
    union {
        struct ibv_qp verbs;
        struct ibv_qp_ex ex;
    };
    struct engine *engine;
    struct shared_qp *shared;
    struct port *port;
    struct cq *send_cq, *recv_cq;
    struct rq *rq;
    struct ibv_qp_attr attr;
    struct address address;
    uint32_t opcodes, builders; /* bit sets: what the transport allows, what ibv_wr_* may build */
    uint32_t checked_peer;
    bool extended, signal_all, building, needs_data;
    int misbuilt; /* the error that the batch being built has met */
    bool waited;  /* the last batch went to the engine */
    double opened_at;

    /* completed <= delivered <= queued <= built; all go back to 0 when the queue empties. */
    struct message *queue, spare;
    char *inline_data;
    uint32_t mask, completed, delivered, queued, built;
    uint32_t posted, retired;

    struct qp *next_busy;
    bool busy, awaited, resend, counted;
    int tries, turns;
    double held_until, delivered_at;
    struct flow_view views[2];
    uint64_t copies;
    struct copy recent[RECENT_COPIES];
};

enum resource {
    LIVE_QPS,
    LIVE_CQS,
    LIVE_MRS,
    LIVE_PINNED,
    LIVE_OTHERS,
    RESOURCES
};

enum usage {
    USED_SL,
    USED_TCLASS,
    USED_FLOW_LABEL,
    USED_MR_FLAGS,
    USED_PKEY,
    USED_GID_INDEX,
    USED_MTU,
    USAGES
};

/* Where a region, the context's own or a peer's, lies in this process. */
struct view {
    uint32_t key;
    char *data;
    void *mapping;
    size_t size;
};

/*
 * All that the data path of one context changes, so that threads with a context each meet only
 * where processes would. An engine and its thread outlive their context, and serve a later one.
 */
struct engine {
    pthread_mutex_t mutex;
    /* While false, the engine's thread touches nothing and the data path needs no mutex. */
    bool engaged;
    struct context *context; /* NULL once that is closed */
    struct qp *busy;
    int timer;
    double alarm_at, watch_at, clock_cost;
    uint64_t random, messages, dropped;
    unsigned members[2]; /* of the paths of its messages */
    unsigned mapped_count;
    struct view *mapped[MAX_MAPPED], views[SLOTS];
    struct qp *qps[SLOTS];
    struct cq *cqs[SLOTS];
    struct engine *next; /* this and `taken` are under the process's mutex */
    bool taken;
};

struct process {
    const char *directory, *host;
    int pid;
    pthread_mutex_t mutex; /* guards what follows, and the statistics; taken last */
    struct engine *engines;
    int open_contexts;
    _Atomic uint64_t live[RESOURCES];
};

extern struct fabric *fabric;
extern struct process self;
/* The engine that this thread has locked. */
extern _Thread_local struct engine *held __attribute__((tls_model("initial-exec")));

static inline struct context *context_of(struct ibv_context *verbs)
{
    return OWNER(verbs, struct context, verbs.context);
}

static inline struct engine *engine_of(struct ibv_context *verbs)
{
    return context_of(verbs)->engine;
}

static inline void engine_lock(struct engine *engine)
{
    pthread_mutex_lock(&engine->mutex);
    held = engine;
}

static inline struct pd *pd_of(struct ibv_pd *verbs)
{
    return (struct pd *)verbs;
}

static inline void *fail_with(int error)
{
    errno = error;
    return NULL;
}

static inline double earlier(double a, double b)
{
    return a < b ? a : b;
}

/* SplitMix64's scrambler. */
static inline uint64_t mix(uint64_t z)
{
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

static inline bool is_atomic(enum ibv_wr_opcode opcode)
{
    return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* Whether the data flows towards the poster. */
static inline bool fetches(enum ibv_wr_opcode opcode)
{
    return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

static inline const struct address *address_of(const struct qp *qp, const struct message *message)
{
    return message->ah ? &message->ah->address : &qp->address;
}

static inline const struct path *data_path(const struct qp *qp, const struct message *message)
{
    const struct address *address = address_of(qp, message);

    return fetches(message->opcode) ? &address->back : &address->out;
}

/* process.c */
bool attach(void);
bool engine_assign(struct context *context);
void engine_release(struct context *context);
double now(void);
double random_share(void);
void fabric_lock(void);
void fabric_unlock(void);
uint32_t handle_take(enum table table); /* 0 if the table is full */
void handle_release(enum table table, uint32_t handle);
int begin_call(struct ibv_context *context);
void end_call(const int *unused);
/* Counts a control call and holds the context's engine to the end of the block. */
#define CONTROL_CALL(context) \
    __attribute__((cleanup(end_call), unused)) const int call = begin_call(context)

/* Passes the time that firmware takes for a command. */
void await_firmware(double ns);

/* record.c */
int violation(const char *rule, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));
void write_statistics(void); /* a process's last line stands */
void account(enum resource resource, int64_t change);
void note_usage(enum usage usage, uint32_t value);
void bump_counter(int port, const char *name, uint64_t by);

/* device.c */
bool gid_at(const struct port *port, uint32_t index, struct gid_slot *found);

/* event.c */
void event_raise(struct context *context, enum ibv_event_type type, void *element);
void event_forget(struct context *context, const void *element);

/* memory.c */
void memory_install(struct verbs_context *verbs);
char *memory_reach(struct engine *engine, uint32_t key, uint32_t pd, uint64_t address,
                   uint32_t length, uint32_t access, const char **problem);

/* gpu.c */
struct gpu_memory {
    int gpu, fd;
    uint64_t base, size; /* the addresses that the file stands for */
};

bool gpu_memory_of_file(int fd, struct gpu_memory *memory);
bool gpu_memory_at(const void *address, struct gpu_memory *memory);
void gpu_route(struct qp *qp, const struct message *message);
int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *path, size_t size);
struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                    uint64_t iova, int fd, int access, int mlx5_access);

/* cq.c */
void cq_install(struct verbs_context *verbs, bool extended);
void cq_push(struct cq *cq, const struct ibv_wc *wc, struct qp *qp, uint32_t sequence);
void cq_notify(uint32_t handle);
void cq_disown(struct cq *cq, const struct qp *qp);
bool cq_add_source(struct cq *cq, struct rq *rq);
void cq_remove_source(struct cq *cq, const struct rq *rq);

/* rq.c */
void rq_install(struct verbs_context *verbs);
struct rq *rq_create(struct engine *engine, uint32_t capacity);
void rq_destroy(struct rq *rq);
struct receive *rq_claim(const struct shared_qp *target, uint32_t qpn, uint64_t *index);
void rq_reap(struct rq *rq);
void rq_flush(struct rq *rq, const struct qp *report_to);

/* route.c */
bool path_cross(struct path *path, int index);
int address_resolve(struct address *address, int port, const struct ibv_ah_attr *attr);

/* qp.c */
void qp_install(struct verbs_context *verbs);
void qp_enter(struct qp *qp, enum ibv_qp_state state);

/* post.c */
int post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
void post_install_builders(struct ibv_qp_ex *ex);

/* deliver.c */
enum outcome {
    DELIVERED, /* or failed for good: see the message's status */
    UNANSWERED,
    NOT_READY,
};

/* How a message that waited in the engine lands. */
struct landing {
    double not_before;
    const struct fault *corrupt, *reorder, *error;
};

enum outcome deliver(struct qp *qp, struct message *message, const struct landing *landing);
void complete(struct qp *qp, const struct message *message);

/* place.c */
void place(char *to, const char *from, uint32_t length);
void place_timed(char *to, const char *from, uint32_t length, const struct landing *landing);
bool copy_is_redundant(struct qp *qp, const struct message *message, struct copy copy,
                       uint64_t receive);
void wait_until(double time);
void signal_on_time(_Atomic bool *flag, double time);
double placement_lead(void);

/* engine.c */
void engine_submit(struct qp *qp, double posted_at);
void engine_progress(void);
void engine_watch(void);
void engine_drop(struct qp *qp, bool flush);
void engine_forget_ah(const struct ah *ah);
void engine_leave(void);

/* flow.c */
double flow_offer(struct flow *flow, const struct path *path, uint32_t bytes, double time);
double flow_reaches(struct flow *flow, struct flow_view *view, double end, double time);
void flow_withdraw(struct flow *flow);
double flow_queueing(const struct path *path, double time);

/* fault.c */
void fault_count_call(struct context *context);
void fault_count_message(const struct path *path);
bool fault_announce(struct context *context, double time);
bool port_is_down(const struct port *port);
int gid_shift(const struct port *port);
bool fault_blocks(const struct address *address, enum fault_kind kind, bool both_ways, double time);
bool fault_delays_resolving(const struct path *path);
void fault_skip_history(struct context *context);
const struct fault *fault_strikes(enum fault_kind kind, const struct path *path,
                                  const struct message *message, double time);

/* dcb.c. The port of this host whose first network interface has that name, or NULL. */
const struct port *port_of_netdev(const char *netdev);

#endif
