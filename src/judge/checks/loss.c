/* Messages that UC or UD lost. */
#include "../check.h"

static float read_loss(const rb_matrix *matrix RB_UNUSED, const rb_cell *cell)
{
    return cell->lost_pct;
}

static double max_loss(rb_matrix *matrix)
{
    bool unasked = matrix->step->kind == RB_LATENCY && !(matrix->limits.max_loss_pct > 0);
    double pct = unasked ? RB_LATENCY_LOSS_PCT : matrix->limits.max_loss_pct;
    RB_SET(matrix->limit_words.text, "at most %g%% lost", pct);
    return pct;
}

const rb_check_code rb_max_loss_check = {read_loss, .limit = max_loss};
const rb_check_code rb_any_loss_check = {read_loss, .fixed_limit = &RB_NOTABLE_LOSS_PCT};
