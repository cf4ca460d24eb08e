/* How the unexplained pairs of every suspect are graded, and which suspect fits them best. */
#pragma once

#include "equals.h"

typedef struct {
    int32_t good, fair, bad;
    int32_t distinct;          /* bad, not counting further workers of a port */
    int32_t alone;             /* bad, and measured with no other pair running */
    int32_t proven;            /* bad, and enough to blame by itself */
    int32_t stayed, recovered; /* retested: bad, and not bad */
    int32_t weak;              /* good ones with a partner that is too slow to tell */
} rb_pair_counts;

enum {
    RB_LEAVING,
    RB_ENTERING
};

/* Pairs within a switch, where no flows collide, and pairs beyond it; each by direction. */
typedef struct {
    rb_pair_counts near[2], far[2];
} rb_side_counts;

/* The fastest readings of a rate, by direction. */
typedef struct {
    float firm[2];
    float unsure[2]; /* measured alone, and neither good nor firmly bad */
} rb_fastest;

typedef struct {
    const rb_matrix *matrix;
    bool directed;
    rb_fastest fastest_of_all;
    rb_fastest *fastest;    /* by port */
    rb_side_counts *ports;  /* by port */
    rb_pair_counts *blocks; /* by sending and receiving group */
    rb_side_counts *groups; /* the sums of those, in `far`, without a group's own block */
    rb_pair *troubled;      /* the two groups of each block that began with bad pairs */
    uint32_t troubled_count;
} rb_scores;

rb_scores rb_scores_open(const rb_matrix *matrix);
void rb_scores_close(rb_scores *scores);
/* Counts an edge `times` more. With -1 it takes out a bad edge that has been explained. */
void rb_scores_count(rb_scores *scores, const rb_edge *edge, int32_t times);

bool rb_edge_is_proven(const rb_matrix *matrix, const rb_edge *edge);

typedef struct {
    rb_suspect at;
    rb_pair_counts near, far; /* in its direction */
    double score;             /* 0: none was found */
} rb_candidate;

/*
 * With `whole`, the suspect that explains most, of those whose pairs are all bad. Otherwise the one
 * that has most clearly more than its share of the proven pairs.
 */
rb_candidate rb_best_suspect(const rb_scores *scores, bool whole);
rb_candidate rb_candidate_at(const rb_scores *scores, rb_suspect at);
int32_t rb_pair_total(rb_pair_counts counts);
/* Whether it would be a suspect all of whose pairs are bad. */
bool rb_is_all_bad(const rb_scores *scores, rb_suspect at);
/* Routes go by destination, so senders from other switches tell which end has the bad link. */
void rb_plan_other_senders(const rb_matrix *matrix, const rb_edge *edge, rb_doubts *doubts);
/* In all-to-all, that flow is the likeliest to stay on the port's switch, and so to clear it. */
void rb_plan_fastest_flow(const rb_matrix *matrix, uint32_t port, rb_doubts *doubts);

typedef struct {
    const rb_candidate *suspect;
    bool whole; /* all of its pairs are bad */
    const rb_edge *example;
    const uint32_t *edges; /* the bad ones */
    size_t edge_count;
} rb_accusation;

/* A sparse pattern may lack the pairs that tell a port from its partners or from its uplinks. */
void rb_plan_missing_pairs(const rb_matrix *matrix, const rb_accusation *against,
                           rb_doubts *doubts);
/*
 * A port behind dead uplinks seems dead in a sparse pattern. Gives a worker that it has reached in
 * an earlier step, unless it has really failed with such a one in this step; else RB_NONE.
 */
uint32_t rb_find_untried_partner(const rb_matrix *matrix, uint32_t port);
/*
 * Whether it is a port that is bad with some partners and good with others, where the pattern has
 * too few pairs to tell that from a link which those pairs share.
 */
bool rb_may_be_its_path(const rb_matrix *matrix, const rb_candidate *suspect);

/*
 * stale.c. Where to blame a port's bad pairs: elsewhere, if its neighbours have turned bad too, or
 * it is still good with them. Where that is not known, it asks for a retest.
 */
rb_suspect rb_allow_for_change(const rb_scores *scores, rb_suspect port, const rb_edge *example,
                               rb_doubts *doubts);
/* Whether a port has reached a partner since it first lost one. Else it asks for a retest of one.
 */
bool rb_seek_sign_of_life(const rb_matrix *matrix, uint32_t port, rb_doubts *doubts);
