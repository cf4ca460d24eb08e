/* Messages that UC or UD lost. */
#include "../check.h"

static float read_loss(const rb_matrix *matrix, const rb_cell *cell)
{
    (void)matrix;
    return cell->lost_pct;
}

static double max_loss(const rb_matrix *matrix)
{
    bool unasked = matrix->step->kind == RB_LATENCY && !(matrix->limits.max_loss_pct > 0);
    return unasked ? RB_LATENCY_LOSS_PCT : matrix->limits.max_loss_pct;
}

static void state_max_loss(const rb_matrix *matrix, rb_text *text)
{
    rb_text_add(text, "at most %g%% lost", max_loss(matrix));
}

static double notable_loss(const rb_matrix *matrix)
{
    (void)matrix;
    return RB_NOTABLE_LOSS_PCT;
}

const rb_check_code rb_max_loss_check = {read_loss, max_loss, .state = state_max_loss};
const rb_check_code rb_any_loss_check = {read_loss, .limit = notable_loss};
