/* How bytes land in memory: in order or not, intact or not, and not before their time. */
#include "simnic.h"

#include <sched.h>

enum {
    WORTH_SKIPPING = 4096
};

static _Thread_local double store_cost __attribute__((tls_model("initial-exec")));

void wait_until(double time)
{
    while (time > 0 && now() < time)
        continue;
}

static inline bool in_one_word(const char *to, uint32_t length)
{
    return (uintptr_t)to % 8 + length <= 8;
}

static void merge_into_word(char *to, const char *from, uint32_t length)
{
    size_t skip = (uintptr_t)to % 8;
    _Atomic uint64_t *word = (_Atomic uint64_t *)(to - skip);
    uint64_t old = *word, merged;

    do {
        merged = old;
        memcpy((char *)&merged + skip, from, length);
    } while (!atomic_compare_exchange_weak(word, &old, merged));
}

/* Bytes within one aligned word land at once; otherwise the last byte lands last. */
void place(char *to, const char *from, uint32_t length)
{
    if (length == 8 && in_one_word(to, 8)) {
        uint64_t word;
        memcpy(&word, from, 8);
        atomic_store_explicit((_Atomic uint64_t *)to, word, memory_order_release);
    } else if (in_one_word(to, length)) {
        merge_into_word(to, from, length);
    } else {
        memmove(to, from, length - 1);
        atomic_store_explicit((_Atomic char *)to + length - 1, from[length - 1],
                              memory_order_release);
    }
}

/*
 * A store that another core is polling for takes one cache transfer to own the line and one for
 * the poller to fetch it. That is the device's time, so a timed store starts early by as much.
 */
double placement_lead(void)
{
    return 2 * store_cost;
}

static double begin_timed_store(double time)
{
    wait_until(time);
    return time > 0 ? now() : 0;
}

static void end_timed_store(double start)
{
    if (start == 0)
        return;
    atomic_thread_fence(memory_order_seq_cst);
    double end = now(), cost = end - start - (now() - end);
    store_cost += cost > store_cost ? 0.25 : -0.25; /* settles on the median */
}

void signal_on_time(_Atomic bool *flag, double time)
{
    double start = begin_timed_store(time);

    atomic_store_explicit(flag, true, memory_order_release);
    end_timed_store(start);
}

static void place_backwards(char *to, const char *from, uint32_t length, double delay)
{
    double end = now() + delay;

    place(to + length - 1, from + length - 1, 1);
    while (now() < end)
        sched_yield();
    memmove(to, from, length - 1);
}

void place_timed(char *to, const char *from, uint32_t length, const struct landing *landing)
{
    uint32_t head = in_one_word(to, length) ? 0 : length - 1;
    char *damaged = landing->corrupt ? malloc(length) : NULL;

    if (damaged) {
        uint64_t offset = landing->corrupt->offset;
        memcpy(damaged, from, length);
        damaged[offset == UINT64_MAX ? length / 2 : offset % length] ^= 0x20;
        from = damaged;
    }
    if (head && landing->reorder) {
        wait_until(landing->not_before);
        place_backwards(to, from, length, landing->reorder->delay);
    } else {
        memmove(to, from, head);
        double start = begin_timed_store(landing->not_before);
        place(to + head, from + head, length - head);
        end_timed_store(start);
    }
    free(damaged);
}

/*
 * A stream sends the same buffer to the same place again and again. If that very copy was made
 * after this message and its receive were posted, neither buffer may have changed since, and
 * skipping it keeps memcpy from limiting the rate. Otherwise the copy is noted as made.
 */
bool copy_is_redundant(struct qp *qp, const struct message *message, struct copy copy,
                       uint64_t receive)
{
    if (qp->copies == 0 && copy.length < WORTH_SKIPPING)
        return false;
    for (struct copy *old = qp->recent; old < qp->recent + RECENT_COPIES; old++) {
        if (old->to == copy.to && old->from == copy.from && old->length == copy.length &&
            old->number > message->copies && receive < old->receives)
            return true;
        if (old->to < copy.to + copy.length && copy.to < old->to + old->length)
            *old = (struct copy){0};
    }
    if (copy.length >= WORTH_SKIPPING) {
        copy.number = ++qp->copies;
        qp->recent[copy.number % RECENT_COPIES] = copy;
    }
    return false;
}
