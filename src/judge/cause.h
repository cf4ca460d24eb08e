/* The fewest causes that explain the bad pairs. */
#pragma once

#include "matrix.h"

/* What one check saw of a cause, in the first step that showed it. */
typedef struct {
    const rb_check *check; /* NULL: that check saw nothing */
    bool fails;
    bool partial; /* the place has good pairs too */
    rb_direction direction;
    uint32_t step;
    uint32_t bad, total; /* pairs */
    uint32_t firm;       /* bad pairs that other traffic does not explain */
    uint32_t repeated;   /* bad pairs that were bad alone again */
    uint32_t healthy;    /* of a cable: good pairs, none of which crosses it */
    rb_edge example;     /* the least bad */
    const char *text;    /* where no cell shows it */
    uint64_t time_ms;
} rb_symptom;

enum {
    RB_MOST_CANDIDATES = 12
};

/* Links of the topology, any one of which would explain the same pairs. */
typedef struct {
    uint32_t count, links[RB_MOST_CANDIDATES];
} rb_candidates;

typedef struct {
    rb_suspect at;
    rb_candidates candidates; /* where routes give any */
    bool off_route;           /* the routes do not explain it */
    bool one_entry;           /* a cable whose bad pairs all go one way to one port */
    bool fails;
    bool settled; /* no retest is owed */
    bool dropped; /* a wider cause has taken its place */
    rb_symptom symptoms[RB_CHECKS];
} rb_cause;

typedef struct {
    rb_cause *items;
    size_t count;
    bool off_route; /* some reading has contradicted the routes */
} rb_causes;

/* The cause at that place, in any direction, or NULL. */
rb_cause *rb_cause_at(const rb_causes *causes, const rb_suspect *at);
/* Adds a symptom to the cause at that place, which is new if need be. */
rb_cause *rb_causes_add(rb_causes *causes, rb_suspect at, const rb_check *check, rb_symptom symptom,
                        bool fails);
/* Drops causes that a wider one explains, and makes one of what a host's or all ports share. */
void rb_causes_reduce(rb_causes *causes, const rb_context *context);
/* The symptom that names the finding. */
const rb_symptom *rb_main_symptom(const rb_cause *cause);
/* Whether the cause is known for the quantity that this check reads. */
bool rb_cause_concerns(const rb_cause *cause, const rb_check *check);

/* Whether an edge's data passes the suspect's place in that direction. */
bool rb_passes(const rb_context *context, const rb_edge *edge, const rb_suspect *at,
               rb_direction way);

/* The bad edges of a graded matrix that are not settled yet, and the retests that they need. */
typedef struct {
    rb_pair *alone; /* to be measured singly, the most telling first; in the data's direction */
    size_t alone_count;
    /*
     * Bad edges that may only have collided. The first are probes: for each suspect that collisions
     * could mimic, the edge likeliest to clear it. The rest are loose: they have no suspect.
     */
    uint32_t *low;
    size_t low_count, probe_count;
    uint32_t doubted; /* bad edges that neither fail nor are cleared, the loose ones too */
    uint32_t worst_doubt;
    uint32_t slight;      /* further ones, which are too slight to leave a gap */
    uint32_t slight_port; /* from 1: a port all of whose pairs are among those */
    bool disturbed;       /* some were retested alone, but their hosts were busy */
    bool suspected;       /* some have a suspect in common that a retest has not cleared */
    bool held;            /* some failed in the run that is rechecked */
} rb_doubts;

/* Explains the matrix's bad edges by the known causes, and adds causes for the rest. */
rb_doubts rb_locate(rb_matrix *matrix, rb_causes *causes);
void rb_doubts_free(rb_doubts *doubts);

/* Adds the retests that would confirm or clear a suspect, whose bad edges are given. */
void rb_plan_retests(const rb_matrix *matrix, const rb_suspect *at, const uint32_t *edges,
                     size_t count, rb_doubts *doubts);
/* Adds a retest with a new, good partner if the worker has met too few. */
void rb_plan_new_partner(const rb_matrix *matrix, const rb_edge *edge, bool sender,
                         bool same_switch, rb_doubts *doubts);
