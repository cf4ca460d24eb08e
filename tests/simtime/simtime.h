/* Rank 0 of a job of any size, in simulated time. README.md says what is real and what is not. */
#ifndef TESTS_SIMTIME_H
#define TESTS_SIMTIME_H

#include "../../src/run/worker.h"
#include "../synthetic/model.h"

typedef struct {
    fabric model;
    rb_result described; /* its cluster and topology; its steps are those of the batch at hand */
    rb_executor traffic;
    rb_tree tree;
    bool *is_peer; /* by rank: MPI has carried a packet between it and rank 0 */
} simulated_job;
extern simulated_job job;

/* clock.c. Time is the real time that rank 0's code takes, plus what is spent and waited for. */
void clock_stop(void); /* for the model's own work */
void clock_start(void);
void clock_spend(double seconds);
void clock_wait_until(double at_s);
double clock_busy_s(void); /* all but the waits */

/* ranks.c: the other ranks, behind MPI's backend */
double next_packet_at_s(void);
/* Takes an order for rank 0's worker, and returns when that stage of it ends. */
void join_batch(const rb_measure_order *order, const rb_assignment *jobs, size_t count);
double end_own_stage(void);
size_t own_answer(void *room);

/* workers.c: what each worker has, and what it measures */
rb_hello *hello_of(uint32_t rank, size_t *bytes);
size_t answer_order(uint32_t rank, rb_order order, const void *part, void *room, double *seconds);

typedef struct {
    rb_measure_order *order;
    rb_assignment *ends;
    size_t end_count;
    rb_outcome *outcomes;   /* by job */
    uint32_t stage, stages; /* each but the last ends at a barrier */
    double connecting_s, measuring_s;
} simulated_batch;
void measure_batch(simulated_batch *batch);
/* For one worker's assignments. Returns the bytes written. */
size_t answer_batch(const simulated_batch *batch, const rb_assignment *ends, size_t count,
                    void *room);

#endif
