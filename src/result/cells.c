/*
 * Holds a step's cells. A large step packs them in blocks, a column for each word of a cell, with
 * as few bits as the column's values differ by. That takes about a tenth of the room.
 */
#include "rdmabench/result.h"

#include <endian.h>

enum {
    WORDS = sizeof(rb_cell) / sizeof(uint32_t),
    FIRST_FIGURE = offsetof(rb_cell, min_us) / sizeof(uint32_t),
    LAST_FIGURE = offsetof(rb_cell, off_cpu_pct) / sizeof(uint32_t),
    BLOCK = RB_CELL_BLOCK,
    MOST_LOOSE = 1 << 18,        /* all pairs of 512 ports */
    MOST_PACKED_WORKERS = 16384, /* beyond that, a bit for each pair outweighs any run's cells */
    NOT_DECIMAL = -1,
};

static const rb_members ALWAYS = RB_MEMBER(src) | RB_MEMBER(dst) | RB_MEMBER(round) |
                                 1U << offsetof(rb_cell, status) / sizeof(uint32_t);

static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
static const double tenths[] = {1,    1e-1, 1e-2, 1e-3,  1e-4,  1e-5, 1e-6,
                                1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12};

/* The word of cell I is `base` + I * `slope` + its code; or a figure, that over 10^`decimals`. */
typedef struct {
    uint32_t base;
    uint8_t bits;
    int8_t decimals;
    uint8_t slope; /* plus one */
    bool has_gaps; /* some figures are NAN */
    uint16_t at;   /* of its codes, in bytes */
} column;

struct rb_cell_block {
    column columns[WORDS];
    bool has_odd;
    uint8_t codes[]; /* with room to read 8 bytes at the last */
};

struct rb_unpacked {
    rb_cell cells[BLOCK];
    rb_members uniform; /* the words that all of them share */
};

RB_INLINE uint32_t word_of(const rb_cell *cell, size_t word)
{
    uint32_t value;
    memcpy(&value, (const char *)cell + word * sizeof value, sizeof value);
    return value;
}

RB_INLINE void set_word(rb_cell *cell, size_t word, uint32_t value)
{
    memcpy((char *)cell + word * sizeof value, &value, sizeof value);
}

RB_INLINE uint32_t bits_of(float figure)
{
    uint32_t word;
    memcpy(&word, &figure, sizeof word);
    return word;
}

RB_INLINE uint32_t figure_word(uint32_t digits, int decimals)
{
    return bits_of((float)(digits * tenths[decimals]));
}

RB_INLINE uint32_t highest_code(column own)
{
    return (uint32_t)((UINT64_C(1) << own.bits) - 1);
}

/* Among figures, the highest code stands for NAN. */
RB_INLINE uint32_t decode(const struct rb_cell_block *block, column own, uint32_t index)
{
    uint64_t window;
    memcpy(&window, block->codes + own.at + index * own.bits / 8, sizeof window);
    uint32_t code = (uint32_t)(le64toh(window) >> index * own.bits % 8) & highest_code(own);
    if (own.decimals == NOT_DECIMAL)
        return own.base + index * (own.slope - 1U) + code;
    return code == highest_code(own) ? bits_of(NAN) : figure_word(own.base + code, own.decimals);
}

/*
 * Writes the figures' digits, with RB_NONE for NAN. False if that loses anything. It has no branch
 * and signed numbers, so that it is vectorised.
 */
RB_INLINE bool find_digits(const float *restrict figures, size_t count, int decimals,
                           uint32_t *restrict digits)
{
    double ten = tens[decimals], tenth = tenths[decimals];
    uint32_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t gap = 0U - (figures[i] != figures[i]),
                 word = bits_of(figures[i]) & ~gap & INT32_MAX;
        float figure;
        memcpy(&figure, &word, sizeof figure);
        int32_t own = (int32_t)(figure * ten + 0.5);
        lost |= bits_of(figures[i]) ^ (bits_of((float)(own * tenth)) | (gap & bits_of(NAN)));
        digits[i] = (uint32_t)own | gap;
    }
    return !lost;
}

/* Replaces figures by their digits, with the fewest decimals that lose nothing, if any do. */
static int to_decimal(uint32_t *words)
{
    float figures[BLOCK], most = 0;
    memcpy(figures, words, sizeof figures);
    int32_t highest = 0; /* the bits of figures are in their order */
    for (size_t i = 0; i < BLOCK; i++) {
        int32_t own = figures[i] == figures[i] ? (int32_t)(bits_of(figures[i]) & INT32_MAX) : 0;
        highest = RB_MAX(highest, own);
    }
    memcpy(&most, &highest, sizeof most);
    for (int decimals = 0; decimals < (int)RB_COUNT(tens) && most * tens[decimals] < INT32_MAX;
         decimals++)
        if (find_digits(figures, 8, decimals, words) &&
            find_digits(figures, BLOCK, decimals, words))
            return decimals;
    memcpy(words, figures, sizeof figures);
    return NOT_DECIMAL;
}

/* Writes the codes of a word that varies. A round's sources and destinations mostly count on. */
static column pack_column(const rb_cell *cells, size_t word, uint8_t *codes)
{
    uint32_t values[BLOCK], least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < BLOCK; i++)
        values[i] = word_of(&cells[i], word);
    column own = {.decimals = NOT_DECIMAL, .slope = 1};
    if (word >= FIRST_FIGURE && word <= LAST_FIGURE)
        own.decimals = (int8_t)to_decimal(values);
    else if (values[1] - values[0] + 1 <= 2 &&
             values[BLOCK - 1] - values[0] == (BLOCK - 1) * (values[1] - values[0]))
        own.slope = (uint8_t)(values[1] - values[0] + 1);
    bool decimal = own.decimals != NOT_DECIMAL;
    uint32_t gaps = 0, step = own.slope - 1U, masked = 0U - decimal;
    for (uint32_t i = 0, rise = 0; i < BLOCK; i++, rise += step) {
        values[i] -= rise;
        uint32_t gap = 0U - (values[i] == RB_NONE), counted = values[i] & ~(gap & masked);
        gaps |= gap;
        least = RB_MIN(least, values[i]);
        most = RB_MAX(most, counted);
    }
    own.has_gaps = gaps;
    own.base = least;
    own.bits = (uint8_t)(most - least + decimal ? 32 - __builtin_clz(most - least + decimal) : 0);
    uint64_t window = 0;
    for (uint32_t i = 0, held = 0; own.bits && i < BLOCK; i++) {
        window |= (uint64_t)RB_MIN(values[i] - least, highest_code(own)) << held;
        memcpy(codes, &(uint64_t){htole64(window)}, sizeof window);
        held += own.bits;
        codes += held / 8;
        window >>= held / 8 * 8;
        held %= 8;
    }
    return own;
}

rb_members rb_varying_members(const rb_cell *cells, size_t count)
{
    uint64_t all[WORDS / 2], any[WORDS / 2] = {0}, words[WORDS / 2];
    memset(all, 0xff, sizeof all);
    RB_EACH (const rb_cell, cell, cells, count) {
        memcpy(words, cell, sizeof words);
#pragma GCC unroll 16
        for (size_t i = 0; i < WORDS / 2; i++) {
            all[i] &= words[i];
            any[i] |= words[i];
        }
    }
    rb_members varying = 0;
    for (size_t word = 0; count && word < WORDS; word++)
        varying |= (rb_members)(memcmp((char *)all + 4 * word, (char *)any + 4 * word, 4) != 0)
                   << word;
    return varying;
}

static void pack_block(rb_step *step, const rb_cell *cells)
{
    uint8_t codes[BLOCK * sizeof(rb_cell) + sizeof(uint64_t)];
    rb_members varying = rb_varying_members(cells, BLOCK);
    struct rb_cell_block head = {0};
    RB_EACH (const rb_cell, cell, cells, BLOCK)
        head.has_odd |= rb_is_odd(step, cell);
    size_t bytes = 0;
    for (size_t word = 0; word < WORDS; word++) {
        head.columns[word] = varying >> word & 1 ? pack_column(cells, word, codes + bytes)
                                                 : (column){word_of(cells, word),
                                                            .decimals = NOT_DECIMAL, .slope = 1};
        head.columns[word].at = (uint16_t)bytes;
        bytes += (size_t)head.columns[word].bits * BLOCK / 8;
    }
    struct rb_cell_block *block = rb_alloc(1, sizeof head + bytes + sizeof(uint64_t));
    *block = head;
    memcpy(block->codes, codes, bytes);
    struct rb_packed_cells *packed = step->packed;
    packed->blocks = rb_grow(packed->blocks, packed->block_count, sizeof(struct rb_cell_block *));
    packed->blocks[packed->block_count++] = block;
}

static void note_pair(const rb_step *step, const rb_cell *cell)
{
    struct rb_packed_cells *packed = step->packed;
    size_t forth = cell->src * packed->side + cell->dst,
           back = cell->dst * packed->side + cell->src;
    bool directed = step->kind == RB_BANDWIDTH;
    size_t bit = directed ? forth : RB_MIN(forth, back);
    if (rb_has_bit(packed->met, bit)) {
        if (!packed->again)
            packed->again = rb_alloc(packed->side * packed->side / 8 + 1, 1);
        rb_set_bit(packed->again, forth);
        rb_set_bit(packed->again, directed ? forth : back);
    }
    rb_set_bit(packed->met, bit);
}

static size_t packed_count(const rb_step *step)
{
    return step->packed ? step->packed->block_count * BLOCK : 0;
}

void rb_step_pack_cells(rb_step *step)
{
    size_t loose = step->cell_count - packed_count(step), done = 0;
    for (; step->packed && loose - done >= BLOCK; done += BLOCK)
        pack_block(step, step->loose + done);
    if (done)
        memmove(step->loose, step->loose + done, (loose - done) * sizeof *step->loose);
}

static void start_packing(rb_step *step, size_t side)
{
    step->packed = rb_alloc(1, sizeof *step->packed);
    *step->packed = (struct rb_packed_cells){.side = side, .met = rb_alloc(side * side / 8 + 1, 1)};
    RB_EACH (const rb_cell, cell, step->loose, step->cell_count)
        note_pair(step, cell);
    rb_step_pack_cells(step);
    step->loose = rb_resize(step->loose, BLOCK + side, sizeof *step->loose);
}

void rb_step_add_cell(rb_step *step, const rb_cell *cell, uint32_t worker_count)
{
    if (!step->packed && step->cell_count == MOST_LOOSE && worker_count <= MOST_PACKED_WORKERS)
        start_packing(step, worker_count);
    if (!step->packed) {
        *RB_APPEND(step->loose, step->cell_count) = *cell;
        return;
    }
    if (step->cell_count - packed_count(step) == BLOCK + step->packed->side)
        rb_step_pack_cells(step);
    note_pair(step, cell);
    step->loose[step->cell_count++ - packed_count(step)] = *cell;
}

void rb_step_free_cells(rb_step *step)
{
    if (step->packed) {
        for (size_t i = 0; i < step->packed->block_count; i++)
            free(step->packed->blocks[i]);
        free(step->packed->blocks);
        free(step->packed->met);
        free(step->packed->again);
    }
    free(step->packed);
    free(step->loose);
    step->packed = NULL;
    step->loose = NULL;
    step->cell_count = 0;
}

/* Blocks lie far apart, and most who read one go on to the next. */
RB_INLINE const struct rb_cell_block *block_at(const rb_step *step, size_t cell)
{
    const struct rb_packed_cells *packed = step->packed;
    const char *ahead =
        (const char *)packed->blocks[RB_MIN(cell / BLOCK + 4, packed->block_count - 1)];
    for (size_t at = 0; at < sizeof(struct rb_cell_block); at += 64)
        __builtin_prefetch(ahead + at);
    return packed->blocks[cell / BLOCK];
}

rb_cell rb_cell_at(const rb_step *step, size_t index)
{
    if (index >= packed_count(step))
        return step->loose[index - packed_count(step)];
    const struct rb_cell_block *block = block_at(step, index);
    rb_cell cell;
    for (size_t word = 0; word < WORDS; word++) {
        column own = block->columns[word];
        set_word(&cell, word,
                 own.bits || own.slope != 1 ? decode(block, own, index % BLOCK) : own.base);
    }
    return cell;
}

bool rb_bound_figures(const rb_step *step, size_t first, rb_cell *least, rb_cell *most)
{
    if (first >= packed_count(step) || block_at(step, first)->has_odd)
        return false;
    for (size_t word = FIRST_FIGURE; word <= LAST_FIGURE; word++) {
        column own = step->packed->blocks[first / BLOCK]->columns[word];
        bool known = own.decimals != NOT_DECIMAL && !own.has_gaps;
        set_word(least, word,
                 !own.bits ? own.base
                 : known   ? figure_word(own.base, own.decimals)
                           : 0);
        set_word(most, word,
                 !own.bits ? own.base
                 : known   ? figure_word(own.base + highest_code(own), own.decimals)
                           : bits_of(INFINITY));
    }
    return true;
}

static void unpack_block(const struct rb_cell_block *block, rb_members members,
                         struct rb_unpacked *room)
{
    for (size_t word = 0; word < WORDS; word++) {
        column own = block->columns[word];
        bool uniform = !own.bits && own.slope == 1, was = room->uniform >> word & 1;
        if (!(members >> word & 1) || (uniform && was && word_of(room->cells, word) == own.base))
            continue;
        room->uniform ^= (rb_members)(uniform != was) << word;
        if (!own.bits)
            for (uint32_t i = 0; i < BLOCK; i++)
                set_word(&room->cells[i], word, own.base + i * (own.slope - 1U));
        else if (own.decimals == NOT_DECIMAL) /* NOLINT(bugprone-branch-clone): for the compiler */
            for (uint32_t i = 0; i < BLOCK; i++)
                set_word(&room->cells[i], word, decode(block, own, i));
        else
            for (uint32_t i = 0; i < BLOCK; i++)
                set_word(&room->cells[i], word, decode(block, own, i));
    }
}

bool rb_cursor_fill(rb_cursor *cursor)
{
    const rb_step *step = cursor->step;
    size_t packed = packed_count(step);
    while (cursor->members & RB_MAINLY_ODD && cursor->index < packed &&
           !step->packed->blocks[cursor->index / BLOCK]->has_odd)
        cursor->index += BLOCK - cursor->index % BLOCK;
    if (cursor->index >= cursor->end)
        return false;
    cursor->ready = cursor->end - cursor->index;
    if (cursor->index >= packed) {
        cursor->next = step->loose + (cursor->index - packed);
        return true;
    }
    if (!cursor->room) {
        cursor->room = rb_alloc(1, sizeof *cursor->room);
        RB_EACH (rb_cell, cell, cursor->room->cells, BLOCK)
            *cell = rb_cell_blank((rb_pair){0}, RB_OK);
        cursor->room->uniform = RB_ALL_MEMBERS;
    }
    unpack_block(block_at(step, cursor->index), cursor->members | ALWAYS, cursor->room);
    cursor->next = cursor->room->cells + cursor->index % BLOCK;
    cursor->ready = RB_MIN(cursor->ready, BLOCK - cursor->index % BLOCK);
    return true;
}

rb_cell_list rb_unpack_cells(const rb_step *step, size_t first, size_t count)
{
    if (first >= packed_count(step))
        return (rb_cell_list){count ? step->loose + (first - packed_count(step)) : NULL,
                              .count = count};
    rb_cell *copy = rb_resize(NULL, count + 1, sizeof *copy);
    RB_EACH_CELL_FROM (cell, step, RB_ALL_MEMBERS, first, count)
        copy[RB_INDEX_OF(cell) - first] = *cell;
    return (rb_cell_list){copy, count, copy};
}

bool rb_has_failures(const rb_step *step)
{
    RB_EACH_CELL (cell, step, RB_MAINLY_ODD)
        if (cell->status != RB_OK)
            return true;
    return false;
}
