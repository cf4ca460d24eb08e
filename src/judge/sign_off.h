/* Shared by the files that trace each run's findings through a merged result. */
#pragma once

#include "merge.h"

typedef struct {
    rb_history *history;
    rb_part *parts;
} rb_signing;

/* A pair, then what is drained, then what several hosts share. */
static inline int rb_breadth(const rb_finding *finding)
{
    return finding->scope == RB_SCOPE_PAIR ? 0 : finding->scope <= RB_SCOPE_HOST ? 1 : 2;
}

static inline uint32_t rb_count_common_ports(const rb_finding *now, const rb_part *part,
                                             const rb_finding *finding)
{
    uint32_t count = 0;
    RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
        count += rb_blames(now, part->port[*port]);
    return count;
}

/* repairs.c */

/* Whether a finding of the merged result is this one, or has taken it in. */
bool rb_accounts_for(const rb_finding *now, const rb_part *part, const rb_finding *finding);
/* The first run after `run` that measured all of the finding's ports, or RB_NONE. */
uint32_t rb_find_repair(const rb_signing *work, uint32_t run, const rb_finding *finding);
/* The hosts and ports that a run lacks, a later one may have. An earlier one shows nothing. */
bool rb_is_made_good(const rb_signing *work, uint32_t run, const rb_finding *finding);

/* unmended.c. Takes back the repairs of faults whose pairs read as they did when they failed. */
void rb_reopen_unmended(const rb_judging *merged, const rb_signing *work);

/* mixed_readings.c */

/*
 * Readings from before and after a switch went bad, or was mended, single out the ports that have
 * most of the bad ones. Returns, by fault, whether such findings were dropped in its favour.
 */
bool *rb_drop_splinters(rb_judgement *judgement, const rb_signing *work);
/* When the whole fabric has been tuned, the hosts that a recheck left out are no worse for it. */
void rb_drop_outdated(rb_judging *judging, const rb_signing *work);
/* The merged pairs have holes, and no retest has tried what they suggest: that drains nobody. */
void rb_drop_new_drains(rb_judging *judging, const rb_signing *work);
