#include "rdmabench/benchmarks.h"

#include <string.h>

const rb_kernel rb_kernels[] = {
    {"write_lat", "RDMA write latency, as half the round trip", RB_LATENCY, RB_WRITE, RB_UC,
     rb_write_lat_lead, rb_write_lat_follow},
    {"read_lat", "RDMA read latency, as the whole round trip", RB_LATENCY, RB_READ, RB_RC,
     rb_fetch_lat_lead, NULL},
    {"send_lat", "send latency, as half the round trip", RB_LATENCY, RB_SEND, RB_UD,
     rb_send_lat_lead, rb_send_lat_follow},
    {"atomic_lat", "atomic latency, as the whole round trip", RB_LATENCY, RB_ATOMIC, RB_RC,
     rb_fetch_lat_lead, NULL},
    {"write_bw", "RDMA write bandwidth and message rate", RB_BANDWIDTH, RB_WRITE, RB_UC,
     rb_stream_lead, rb_serve},
    {"read_bw", "RDMA read bandwidth and message rate", RB_BANDWIDTH, RB_READ, RB_RC,
     rb_stream_lead, NULL},
    {"send_bw", "send bandwidth and message rate", RB_BANDWIDTH, RB_SEND, RB_UD, rb_stream_lead,
     rb_serve},
    {"atomic_bw", "atomic operation rate", RB_BANDWIDTH, RB_ATOMIC, RB_RC, rb_stream_lead, NULL},
    {"ping", "data check: send, read and write, with every byte compared", RB_CHECK, RB_READ, RB_RC,
     rb_ping_lead, rb_ping_follow},
    {0},
};

const rb_kernel *rb_kernel_find(const char *name)
{
    for (const rb_kernel *kernel = rb_kernels; kernel->name; kernel++)
        if (!strcmp(kernel->name, name))
            return kernel;
    return NULL;
}
