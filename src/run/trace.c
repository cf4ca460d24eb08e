/* A worker's part in finding a flow's routers. */
#include "worker.h"

#include <unistd.h>

enum {
    TRAINS = 12,
    TRAIN_LENGTH = 16,
    SMALL_PROBE = 32
};

/* The last try comes over a second after the first, since Linux answers once a second. */
static void ask_router(const rb_ttl_probe *probe, void (*heartbeat)(rb_worker_state *),
                       rb_worker_state *worker, rb_ttl_answer *answer)
{
    static const double waits_s[] = {0.1, 0.4, 0.6, 0.3};
    RB_EACH (const double, wait_s, waits_s, RB_COUNT(waits_s)) {
        int fd = answer->answered || answer->arrived ? -1 : rb_ttl_probe_open(probe);
        if (fd < 0)
            return;
        rb_ttl_probe_send(fd, 1, SMALL_PROBE, *wait_s, answer);
        close(fd);
        heartbeat(worker);
    }
}

static void send_trains(const rb_ttl_probe *probe, void (*heartbeat)(rb_worker_state *),
                        rb_worker_state *worker, rb_ttl_answer *answer)
{
    const double wait_s = 0.1,
                 rest_s = 0.025; /* Linux sends 1,000 ICMP messages a second at most */
    float ms[TRAINS];
    uint32_t trains = 0;
    int fd = rb_ttl_probe_open(probe);
    if (fd < 0)
        return;
    do {
        rb_sleep_on(-1, rest_s);
        ms[trains++] =
            (float)(1e3 * rb_ttl_probe_send(fd, TRAIN_LENGTH, probe->train_bytes, wait_s, answer));
        heartbeat(worker);
    } while (trains < TRAINS && 2 * answer->answered > answer->probes); /* else it rations them */
    answer->train_ms = rb_figure(rb_lower_quantile(ms, trains, 0.5));
    close(fd);
}

rb_ttl_answer rb_trace_path(const rb_ttl_probe *probe, void (*heartbeat)(rb_worker_state *),
                            rb_worker_state *worker)
{
    rb_ttl_answer answer = {0};
    (probe->train_bytes ? send_trains : ask_router)(probe, heartbeat, worker, &answer);
    return answer;
}
