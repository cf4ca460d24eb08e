/*
 * Completion queues, which are private to their process, and completion channels, which are FIFOs.
 */
#include "simnic.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct channel {
    struct ibv_comp_channel verbs;
    uint32_t number;
};

static const char *channel_path(char path[PATH_MAX], uint32_t number)
{
    snprintf(path, PATH_MAX, "%s/channel%u", self.directory, number);
    return path;
}

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    CONTROL_CALL(context);
    char path[PATH_MAX];
    struct channel *channel = calloc(1, sizeof(*channel));

    if (!channel)
        return NULL;
    channel->number = ++fabric->serial;
    channel->verbs.context = context;
    if (mkfifo(channel_path(path, channel->number), 0600) != 0 ||
        (channel->verbs.fd = open(path, O_RDWR | O_CLOEXEC)) < 0) {
        free(channel);
        return NULL;
    }
    account(LIVE_OTHERS, 1);
    return &channel->verbs;
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    CONTROL_CALL(channel->context);
    char path[PATH_MAX];

    if (channel->refcnt > 0) {
        violation("busy", "a completion channel was destroyed before its CQs");
        return EBUSY;
    }
    unlink(channel_path(path, ((struct channel *)channel)->number));
    close(channel->fd);
    account(LIVE_OTHERS, -1);
    free(channel);
    return 0;
}

/* Sends the event of any process's CQ, if it is armed. */
void cq_notify(uint32_t handle)
{
    struct shared_cq *shared = &fabric->cqs[slot_of(handle)];
    char path[PATH_MAX];

    if (!atomic_exchange(&shared->armed, 0))
        return;
    int fd = open(channel_path(path, shared->channel), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    if (write(fd, &handle, sizeof(handle)) < 0)
        violation("cq-overrun", "a completion channel is full of unread events");
    close(fd);
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **verbs,
                            void **cq_context)
{
    uint32_t handle;

    while (read(channel->fd, &handle, sizeof(handle)) == sizeof(handle)) {
        struct cq *cq = engine_of(channel->context)->cqs[slot_of(handle)];

        if (cq && cq->verbs.handle == handle) {
            cq->events++;
            *verbs = &cq->verbs;
            *cq_context = cq->verbs.cq_context;
            return 0;
        }
    }
    return -1;
}

EXPORT void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
    cq->comp_events_completed += nevents;
}

/* As in the kernel, a CQ's unread events go with it. */
static void forget_events(const struct cq *cq)
{
    int fd = cq->verbs.channel->fd, bytes = 0;
    uint32_t handle;

    ioctl(fd, FIONREAD, &bytes);
    for (; bytes > 0 && read(fd, &handle, sizeof(handle)) > 0; bytes -= (int)sizeof(handle))
        if (handle != cq->verbs.handle && write(fd, &handle, sizeof(handle)) < 0)
            break;
}

static int req_notify_cq(struct ibv_cq *verbs, int solicited_only)
{
    CONTROL_CALL(verbs->context);

    if (solicited_only)
        return EOPNOTSUPP;
    if (!verbs->channel)
        return violation("cq-use", "a CQ with no channel was armed");
    ((struct cq *)verbs)->shared->armed = 1;
    if (held->engaged)
        engine_progress();
    return 0;
}

static struct completion *entry_at(const struct cq *cq, uint32_t offset)
{
    uint32_t index = cq->head + offset;

    return &cq->ring[index < cq->capacity ? index : index - cq->capacity];
}

void cq_push(struct cq *cq, const struct ibv_wc *wc, struct qp *qp, uint32_t sequence)
{
    if (cq->count == cq->capacity) {
        violation("cq-overrun", "more than %u completions wait in a CQ", cq->capacity);
        return;
    }
    *entry_at(cq, cq->count++) = (struct completion){*wc, qp, sequence};
    /* Whoever delivered a receive has sent its event already. */
    if (cq->verbs.channel && (qp || wc->status == IBV_WC_WR_FLUSH_ERR))
        cq_notify(cq->verbs.handle);
}

void cq_disown(struct cq *cq, const struct qp *qp)
{
    for (uint32_t i = 0; i < cq->count; i++)
        if (entry_at(cq, i)->qp == qp)
            entry_at(cq, i)->qp = NULL;
}

bool cq_add_source(struct cq *cq, struct rq *rq)
{
    struct rq **sources =
        reallocarray(cq->sources, (size_t)cq->source_count + 1, sizeof(struct rq *));

    if (!sources)
        return false;
    cq->sources = sources;
    sources[cq->source_count++] = rq;
    return true;
}

void cq_remove_source(struct cq *cq, const struct rq *rq)
{
    for (int i = 0; i < cq->source_count; i++) {
        if (cq->sources[i] == rq) {
            cq->sources[i] = cq->sources[--cq->source_count];
            return;
        }
    }
}

static inline int take(struct cq *cq, int wanted, struct ibv_wc *wc)
{
    int taken = 0;

    for (int i = 0; i < cq->source_count; i++)
        rq_reap(cq->sources[i]);
    for (; taken < wanted && cq->count > 0; taken++) {
        const struct completion *entry = &cq->ring[cq->head];

        wc[taken] = entry->wc;
        if (entry->qp)
            entry->qp->retired = entry->sequence;
        /* An empty ring starts over, and so stays in pages that have been touched. */
        cq->head = --cq->count == 0 || cq->head + 1 == cq->capacity ? 0 : cq->head + 1;
    }
    return taken;
}

static int poll_cq(struct ibv_cq *verbs, int wanted, struct ibv_wc *wc)
{
    struct cq *cq = (struct cq *)verbs;

    if (!cq->engine->engaged)
        return take(cq, wanted, wc);
    engine_lock(cq->engine);
    engine_progress();
    int taken = take(cq, wanted, wc);
    engine_leave();
    return taken;
}

static int advance(struct cq *cq)
{
    if (poll_cq(&cq->verbs, 1, &cq->current) == 0)
        return ENOENT;
    cq->ex.wr_id = cq->current.wr_id;
    cq->ex.status = cq->current.status;
    cq->polling = true;
    return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
    if (((struct cq *)ex)->polling || attr->comp_mask)
        return violation("cq-use", "ibv_start_poll before ibv_end_poll, or with a comp_mask");
    return advance((struct cq *)ex);
}

static int next_poll(struct ibv_cq_ex *ex)
{
    if (!((struct cq *)ex)->polling)
        return violation("cq-use", "ibv_next_poll without a successful ibv_start_poll");
    return advance((struct cq *)ex);
}

static void end_poll(struct ibv_cq_ex *ex)
{
    if (!((struct cq *)ex)->polling)
        violation("cq-use", "ibv_end_poll without a successful ibv_start_poll");
    ((struct cq *)ex)->polling = false;
}

static const struct ibv_wc *current(struct ibv_cq_ex *ex, uint64_t needs, const char *field)
{
    const struct cq *cq = (struct cq *)ex;

    if (!cq->polling || (cq->wc_flags & needs) != needs)
        violation("cq-use", "%s was read outside a poll, or is not in the CQ's wc_flags", field);
    return &cq->current;
}

#define READER(type, field, needs)                 \
    static type read_##field(struct ibv_cq_ex *ex) \
    {                                              \
        return current(ex, needs, #field)->field;  \
    }

READER(enum ibv_wc_opcode, opcode, 0)
READER(uint32_t, vendor_err, 0)
READER(unsigned, wc_flags, 0)
READER(uint32_t, byte_len, IBV_WC_EX_WITH_BYTE_LEN)
READER(__be32, imm_data, IBV_WC_EX_WITH_IMM)
READER(uint32_t, qp_num, IBV_WC_EX_WITH_QP_NUM)
READER(uint32_t, src_qp, IBV_WC_EX_WITH_SRC_QP)
READER(uint32_t, slid, IBV_WC_EX_WITH_SLID)
READER(uint8_t, sl, IBV_WC_EX_WITH_SL)
READER(uint8_t, dlid_path_bits, IBV_WC_EX_WITH_DLID_PATH_BITS)

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                                    struct ibv_comp_channel *channel, int comp_vector)
{
    CONTROL_CALL(context);

    await_firmware(context_of(context)->port->create_time);
    if (cqe < 1 || cqe > MAX_CQE || comp_vector != 0)
        return fail_with(EINVAL);
    struct cq *cq = calloc(1, sizeof(*cq));
    struct completion *ring = malloc((size_t)cqe * sizeof(*ring));
    uint32_t handle = cq && ring ? handle_take(TABLE_CQ) : 0;
    if (!handle) {
        free(cq);
        free(ring);
        return fail_with(ENOMEM);
    }
    cq->verbs = (struct ibv_cq){.context = context,
                                .channel = channel,
                                .cq_context = cq_context,
                                .handle = handle,
                                .cqe = cqe};
    cq->engine = engine_of(context);
    cq->ring = ring;
    cq->capacity = (uint32_t)cqe;
    cq->shared = &fabric->cqs[slot_of(handle)];
    if (channel) {
        cq->shared->channel = ((struct channel *)channel)->number;
        channel->refcnt++;
    }
    cq->engine->cqs[slot_of(handle)] = cq;
    context_of(context)->objects++;
    account(LIVE_CQS, 1);
    return &cq->verbs;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
    if (attr->wc_flags & ~(uint64_t)IBV_WC_STANDARD_FLAGS)
        return fail_with(EOPNOTSUPP);
    struct cq *cq = (struct cq *)ibv_create_cq(context, (int)attr->cqe, attr->cq_context,
                                               attr->channel, (int)attr->comp_vector);
    if (!cq)
        return NULL;
    cq->wc_flags = attr->wc_flags;
    cq->ex.start_poll = start_poll;
    cq->ex.next_poll = next_poll;
    cq->ex.end_poll = end_poll;
    cq->ex.read_opcode = read_opcode;
    cq->ex.read_vendor_err = read_vendor_err;
    cq->ex.read_wc_flags = read_wc_flags;
    cq->ex.read_byte_len = read_byte_len;
    cq->ex.read_imm_data = read_imm_data;
    cq->ex.read_qp_num = read_qp_num;
    cq->ex.read_src_qp = read_src_qp;
    cq->ex.read_slid = read_slid;
    cq->ex.read_sl = read_sl;
    cq->ex.read_dlid_path_bits = read_dlid_path_bits;
    return &cq->ex;
}

EXPORT int ibv_destroy_cq(struct ibv_cq *verbs)
{
    CONTROL_CALL(verbs->context);
    struct cq *cq = (struct cq *)verbs;

    await_firmware(context_of(verbs->context)->port->create_time);
    if (cq->users > 0) {
        violation("busy", "a CQ was destroyed before its QPs");
        return EBUSY;
    }
    if (cq->events != verbs->comp_events_completed)
        violation("unacked", "a CQ was destroyed with %u events, %u acknowledged: that would hang",
                  cq->events, verbs->comp_events_completed);
    cq->shared->armed = 0;
    if (verbs->channel) {
        forget_events(cq);
        verbs->channel->refcnt--;
    }
    event_forget(context_of(verbs->context), cq);
    cq->engine->cqs[slot_of(verbs->handle)] = NULL;
    handle_release(TABLE_CQ, verbs->handle);
    context_of(verbs->context)->objects--;
    account(LIVE_CQS, -1);
    free(cq->sources);
    free(cq->ring);
    free(cq);
    return 0;
}

void cq_install(struct verbs_context *verbs, bool extended)
{
    verbs->context.ops.poll_cq = poll_cq;
    verbs->context.ops.req_notify_cq = req_notify_cq;
    verbs->create_cq_ex = extended ? create_cq_ex : NULL;
}
