/* How the unexplained pairs of every suspect are graded, and which suspect fits them best. */
#ifndef RDMABENCH_ANALYSIS_TALLY_H
#define RDMABENCH_ANALYSIS_TALLY_H

#include "cause.h"

typedef struct {
    int32_t good, fair, bad;
    int32_t distinct;          /* bad, not counting further ranks of a port */
    int32_t alone;             /* bad, and measured with no other pair running */
    int32_t proven;            /* bad, and enough to blame by itself */
    int32_t stayed, recovered; /* retested: bad, and not bad */
} rb_tally;

enum {
    RB_LEAVING,
    RB_ENTERING
};

/* Pairs within a switch, where no flows collide, and pairs beyond it; each by direction. */
typedef struct {
    rb_tally near[2], far[2];
} rb_evidence;

typedef struct {
    const rb_matrix *matrix;
    bool directed;
    rb_evidence *ports; /* by speaker */
    rb_tally *blocks;   /* by sending and receiving group */
} rb_tallies;

void rb_tallies_open(rb_tallies *tallies, const rb_matrix *matrix);
void rb_tallies_close(rb_tallies *tallies);
/* Takes out a bad edge that has been explained. */
void rb_tallies_remove(rb_tallies *tallies, const rb_edge *edge);

bool rb_edge_is_proven(const rb_matrix *matrix, const rb_edge *edge);
bool rb_edge_is_near(const rb_survey *survey, const rb_edge *edge);

typedef struct {
    rb_suspect at;
    rb_tally near, far; /* in its direction */
    double score;       /* 0: none was found */
} rb_candidate;

/* The suspect that explains most, of those whose pairs are all bad. */
rb_candidate rb_best_whole(const rb_tallies *tallies);
/* The suspect that has most clearly more than its share of the proven pairs. */
rb_candidate rb_best_partial(const rb_tallies *tallies);
rb_candidate rb_candidate_at(const rb_tallies *tallies, rb_suspect at);
int32_t rb_tally_total(rb_tally tally);

#endif
