/*
 * Every kernel, a row each, with the fields of rb_kernel in their order. It is included twice: to
 * declare the functions, and to make rb_kernels[].
 */
RB_KERNEL("write_lat", "RDMA write latency, as half the round trip", RB_LATENCY, RB_WRITE, RB_UC,
          rb_write_lat_lead, rb_write_lat_follow)
RB_LEAD_ONLY_KERNEL("read_lat", "RDMA read latency, as the whole round trip", RB_LATENCY, RB_READ,
                    RB_RC, rb_fetch_lat_lead)
RB_KERNEL("send_lat", "send latency, as half the round trip", RB_LATENCY, RB_SEND, RB_UD,
          rb_send_lat_lead, rb_send_lat_follow)
RB_LEAD_ONLY_KERNEL("atomic_lat", "atomic latency, as the whole round trip", RB_LATENCY, RB_ATOMIC,
                    RB_RC, rb_fetch_lat_lead)
RB_KERNEL("write_bw", "RDMA write bandwidth and message rate", RB_BANDWIDTH, RB_WRITE, RB_UC,
          rb_stream_lead, rb_serve)
RB_LEAD_ONLY_KERNEL("read_bw", "RDMA read bandwidth and message rate", RB_BANDWIDTH, RB_READ, RB_RC,
                    rb_stream_lead)
RB_KERNEL("send_bw", "send bandwidth and message rate", RB_BANDWIDTH, RB_SEND, RB_UD,
          rb_stream_lead, rb_serve)
RB_LEAD_ONLY_KERNEL("atomic_bw", "atomic operation rate", RB_BANDWIDTH, RB_ATOMIC, RB_RC,
                    rb_stream_lead)
RB_KERNEL("ping", "data check: send, read and write, with every byte compared", RB_CHECK, RB_READ,
          RB_RC, rb_ping_lead, rb_ping_follow)
