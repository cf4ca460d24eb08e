/* A step's matrix, folded where it is too large to draw. */
#ifndef REPORT_GRID_H
#define REPORT_GRID_H

#include "summary.h"

typedef struct {
    uint32_t *workers, worker_count; /* along each side */
    uint32_t fold, side;             /* workers to a row, and rows */
    const rb_cell **cells;           /* the worst of each block, or NULL; data flows from the row */
} rb_grid;

/* Holds only the workers, rising. The caller may reorder them. */
rb_grid rb_grid_new(const rb_summary *summary);
/* May be called again, for another reading. */
void rb_grid_fill(rb_grid *grid, const rb_summary *summary, uint32_t fold,
                  rb_cell_reading *reading);
const rb_cell *rb_grid_cell(const rb_grid *grid, uint32_t row, uint32_t column);
void rb_grid_free(rb_grid *grid);

#endif
