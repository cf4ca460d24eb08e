/*
 * Backlogs drain as fluids, at max-min fair rates. The model is shared and is brought up to date by
 * whoever looks at it, so a flow gets its share whether or not its process has a core.
 */
#include "simnic.h"

static struct flow *active(int index)
{
    return &fabric->flows[fabric->active[index]];
}

static double drain_time(const struct flow *flow)
{
    return flow->at + (flow->offered - flow->served) / flow->rate;
}

static double fair_share(const struct flow *flow)
{
    double share = NEVER;

    for (int i = 0; i < flow->path.count; i++) {
        const struct lane *lane = &fabric->lanes[flow->path.lanes[i]];
        if (lane->rate > 0)
            share = earlier(share, lane->spare / lane->unsettled);
    }
    return share;
}

/* Gives the flows at the tightest lane their rate, and returns how many those were. */
static int settle_tightest(void)
{
    double least = NEVER;
    int settled = 0;

    for (int f = 0; f < fabric->active_count; f++)
        if (!active(f)->settled)
            least = earlier(least, fair_share(active(f)));
    for (int f = 0; f < fabric->active_count; f++) {
        struct flow *flow = active(f);

        if (flow->settled || fair_share(flow) > least * (1 + 1e-9))
            continue;
        flow->settled = true;
        flow->rate = least;
        settled++;
        for (int i = 0; i < flow->path.count; i++) {
            fabric->lanes[flow->path.lanes[i]].spare -= least;
            fabric->lanes[flow->path.lanes[i]].unsettled--;
        }
    }
    return settled;
}

static void find_next_drain(void)
{
    double next = NEVER;

    for (int f = 0; f < fabric->active_count; f++)
        next = earlier(next, drain_time(active(f)));
    fabric->next_drain = next;
}

static void rebalance(double time)
{
    for (int f = 0; f < fabric->active_count; f++) {
        struct flow *flow = active(f);

        if (time > flow->at) {
            flow->served += flow->rate * (time - flow->at);
            flow->at = time;
        }
        flow->settled = false;
        for (int i = 0; i < flow->path.count; i++) {
            struct lane *lane = &fabric->lanes[flow->path.lanes[i]];
            lane->spare = lane->rate;
            lane->unsettled = lane->flows;
        }
    }
    while (settle_tightest() > 0)
        continue;
    find_next_drain();
    fabric->epoch++;
}

static void set_active(struct flow *flow, bool on)
{
    int index = (int)(flow - fabric->flows), at = 0;

    flow->active = on;
    for (int i = 0; i < flow->path.count; i++)
        fabric->lanes[flow->path.lanes[i]].flows += on ? 1 : -1;
    if (on) {
        fabric->active[fabric->active_count++] = index;
        return;
    }
    while (at < fabric->active_count - 1 && fabric->active[at] != index)
        at++;
    fabric->active[at] = fabric->active[--fabric->active_count];
}

static void lock_and_advance(double time)
{
    fabric_lock();
    while (fabric->next_drain <= time) {
        double moment = fabric->next_drain;
        int before = fabric->active_count;

        for (int f = before - 1; f >= 0; f--) {
            struct flow *flow = active(f);

            if (drain_time(flow) <= moment) {
                flow->served = flow->offered;
                flow->at = moment;
                set_active(flow, false);
            }
        }
        if (fabric->active_count < before)
            rebalance(moment);
        else
            find_next_drain();
    }
}

/* Returns the flow's byte count at which these bytes will have left. */
double flow_offer(struct flow *flow, const struct path *path, uint32_t bytes, double time)
{
    lock_and_advance(time);
    double end = flow->offered += bytes;
    if (!flow->active) {
        flow->path = *path;
        flow->at = time;
        set_active(flow, true);
        rebalance(time);
    }
    fabric_unlock();
    return end;
}

/* When the count reached `end`, or will if nothing changes. */
double flow_reaches(struct flow *flow, struct flow_view *view, double end, double time)
{
    if (view->epoch != fabric->epoch || fabric->next_drain <= time) {
        lock_and_advance(time);
        *view = (struct flow_view){fabric->epoch, flow->served, flow->at, flow->rate};
        fabric_unlock();
    }
    return view->at + (end - view->served) / view->rate;
}

void flow_withdraw(struct flow *flow)
{
    double time = now();

    if (flow->offered == 0)
        return;
    lock_and_advance(time);
    if (flow->active) {
        set_active(flow, false);
        rebalance(time);
    }
    flow->offered = flow->served = 0;
    fabric_unlock();
}

/* What a small message waits: on average a queue's worth for each flow on each limited lane. */
double flow_queueing(const struct path *path, double time)
{
    double wait = 0;

    if (fabric->next_drain <= time) {
        lock_and_advance(time);
        fabric_unlock();
    }
    for (int i = 0; i < path->count; i++) {
        const struct lane *lane = &fabric->lanes[path->lanes[i]];
        if (lane->rate > 0 && lane->flows > 0)
            wait += lane->flows * fabric->queue_bytes / lane->rate;
    }
    return wait > 0 ? wait * (0.5 + random_share()) : 0;
}
