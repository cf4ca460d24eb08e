/* libtrace.so logs a program's verbs and rdma_cm calls and passes them on. See README.md. */
#ifndef TRACE_H
#define TRACE_H

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))
/* The libraries keep older, incompatible versions of these symbols. */
#define REAL(name, version) (__extension__(__typeof__(&(name))) dlvsym(RTLD_NEXT, #name, version))

/* An object whose calls are diverted, with the driver's own functions. */
struct traced {
    struct traced *next;
    const void *object;
    int number; /* in the log; never used again in this process */
    union {
        struct verbs_context context;
        struct ibv_cq_ex cq;
        struct ibv_qp_ex qp;
    } real;
    enum ibv_wr_opcode opcode; /* of the request that ibv_wr_* is building */
    uint32_t qp_num;           /* 0 if this is no QP */
    bool signal_all;
};

/* log.c */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_empty_poll(void);
void log_flush(void);
struct traced *traced_add(const void *object);
struct traced *traced_find(const void *object);
void traced_remove(const void *object);
int number_of(const void *object); /* 0 for an unknown one */
int number_of_qp(const struct ibv_context *context, uint32_t qp_num);

/* data.c */
void divert_data_path(struct ibv_context *context);
void divert_builders(struct ibv_qp_ex *qp);
void divert_polling(struct ibv_cq_ex *cq);

#endif
