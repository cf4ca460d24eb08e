/* What every module may use: errors, units, statistics, text, and the record of a measurement. */
#pragma once

/* The parts of standard C that most files need. Other system headers go where they are used. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RB_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define RB_INLINE static inline __attribute__((always_inline))
#define RB_UNUSED __attribute__((unused))
#define RB_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define RB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RB_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RB_NONE UINT32_MAX /* no such index */

/* Points `item` at each element. An empty array may be NULL, to which C forbids adding even 0. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define RB_EACH(type, item, array, count) \
    for (type *item = (array); (size_t)(item - (array)) < (count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* An error message. It is written where the cause is known, and printed once by a caller. */
typedef struct {
    char text[768];
} rb_error;

/* Always false, so that `return rb_fail(...)` reads well. */
bool rb_fail(rb_error *error, const char *format, ...) RB_PRINTF(2, 3);
#ifdef __clang_analyzer__ /* which does not look into a variadic function to see that */
#define rb_fail(...) ((rb_fail)(__VA_ARGS__), false)
#endif

/* These abort when the heap is exhausted, so callers must limit what an input can ask for. */
void *rb_alloc(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *rb_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *rb_strdup(const char *text) __attribute__((returns_nonnull));
void *rb_allocated(void *memory) __attribute__((returns_nonnull)); /* checks another allocator */

static inline void rb_free_at(void *variable)
{
    void *memory;
    memcpy(&memory, variable, sizeof memory);
    free(memory);
}

/* Before the declaration of one pointer, or one rb_text: frees it at the end of its block. */
#define RB_AUTO __attribute__((cleanup(rb_free_at)))

/* Makes room for item `count` of an array that only ever grew this way, and zeroes the item. */
static inline void *rb_grow(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        array = rb_resize(array, count ? 2 * count : 1, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

/* Appends a zeroed item and yields its address. */
#define RB_APPEND(array, count) \
    ((array) = rb_grow((array), (count), sizeof *(array)), &(array)[(count)++])

/* In a function whose last named parameter is `format`: runs `statement` with `arguments` set. */
#define RB_WITH_ARGUMENTS(statement) \
    do {                             \
        va_list arguments;           \
        va_start(arguments, format); \
        statement;                   \
        va_end(arguments);           \
    } while (0)

/* Formats into a char array, cutting what does not fit. */
#define RB_SET(array, ...) rb_format((array), sizeof(array), __VA_ARGS__)
void rb_format(char *buffer, size_t size, const char *format, ...) RB_PRINTF(3, 4);

/* A growing string; start from {0}. */
typedef struct {
    char *data;
    size_t length, capacity;
} rb_text;

void rb_text_add(rb_text *text, const char *format, ...) RB_PRINTF(2, 3);
/* Hands over the string, never NULL, for the caller to free. */
char *rb_text_take(rb_text *text);

/* "a, b and 5 more"; start from {0}. Ending it appends it to `text`. */
typedef struct {
    rb_text names;
    size_t count;
} rb_listing;
void rb_listing_add(rb_listing *list, const char *name);
void rb_listing_end(rb_listing *list, rb_text *text);

static inline const char *rb_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static inline bool rb_has_bit(const uint8_t *bits, size_t bit)
{
    return bits[bit / 8] >> bit % 8 & 1;
}

static inline void rb_set_bit(uint8_t *bits, size_t bit)
{
    bits[bit / 8] |= (uint8_t)(1 << bit % 8);
}

/* For qsort() on uint64_t. */
static inline int rb_by_value(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* The item that stands for its set, where each item points to another of the set or to itself. */
static inline uint32_t rb_root_of(uint32_t *parent, uint32_t item)
{
    while (parent[item] != item)
        item = parent[item] = parent[parent[item]];
    return item;
}

/* Small seeded random numbers: the same seed gives the same plan on every machine. */
uint64_t rb_random(uint64_t *state);
uint64_t rb_hash(uint64_t seed, const char *text); /* ignores letter case */
uint32_t rb_random_below(uint64_t *state, uint32_t bound);
void rb_shuffle(uint32_t *items, uint32_t count, uint64_t *state);

/* A name or a short phrase, returned by value to be used within one expression. */
typedef struct {
    char text[224];
} rb_label;
rb_label rb_label_of(const char *format, ...) RB_PRINTF(1, 2);

/* ---- units.c: numbers as people type and read them. rb_parse_* must match the whole text ---- */

/* Reads the digits that begin a text. Returns what follows, or NULL for none or too many. */
const char *rb_skip_count(const char *text, int base, uint64_t *count);
/* Decimal, or hexadecimal after 0x. */
bool rb_parse_count(const char *text, uint64_t *count);
/* 4096, 64k, 64KiB, 1M: every suffix is 1024-based. */
bool rb_parse_size(const char *text, uint64_t *bytes);
/* 50ms, 2h, 1.5us; a bare number is multiplied by `bare_unit_s`. */
bool rb_parse_time(const char *text, double bare_unit_s, double *seconds);

rb_label rb_size_text(uint64_t bytes);   /* "64 KiB", or bytes where no unit is exact */
rb_label rb_time_text(double seconds);   /* "40 ms", "12 s", "3 min 20 s" */
rb_label rb_date_text(uint64_t time_ms); /* "2023-11-14 22:13:20 UTC" */

/* 10^9 bits a second. */
double rb_gbit_s(double bytes, double seconds);

/* Rounds to the six digits that a result file keeps, so that a run and its file agree exactly. */
#define RB_FIGURE_DIGITS 6
float rb_figure(double value);

/* ---- quantile.c: each reorders its values, none of which may be NAN ---- */

/* The value that sorting would put at index `rank`. None before it is larger afterwards. */
float rb_select(float *values, size_t count, size_t rank);
/* Rounds towards the lower value; NAN if there are none. */
float rb_lower_quantile(float *values, size_t count, double quantile);

/*
 * ---- tree.c: which ranks talk over MPI. For mail, ranks are numbers in base `width`, and those
 * that differ in one digit do. Orders and reports go through a tree, in which a rank's subtree is
 * the ranks that follow it.
 */

typedef struct {
    uint32_t ranks, width;
} rb_tree;

/* A `width` of 0 gives the default, with which a small job has no rank between any two. */
rb_tree rb_tree_of(uint32_t ranks, uint32_t width);
/* The most hops of mail between two ranks. */
uint32_t rb_tree_levels(rb_tree tree);
uint32_t rb_tree_next_hop(rb_tree tree, uint32_t from, uint32_t to);
/* The most children of a rank, and the most hops from rank 0 down the tree. */
uint32_t rb_tree_fan(rb_tree tree);
uint32_t rb_tree_depth(rb_tree tree);

typedef struct {
    uint32_t parent; /* 0 for rank 0 */
    uint32_t end;    /* the first rank after its subtree */
} rb_tree_place;
/* A rank's children are `rank + 1`, and then the `end` of each. */
rb_tree_place rb_place_in_tree(rb_tree tree, uint32_t rank);

/* ---- stats.c: statistics of any number of samples in fixed memory ---- */

/* 256 buckets an octave put every percentile within 0.2%. Longer samples share the last bucket. */
enum {
    RB_STATS_STEP_BITS = 8,
    RB_STATS_RANGE_BITS = 42,
    RB_STATS_BUCKETS = (RB_STATS_RANGE_BITS - RB_STATS_STEP_BITS + 1) << RB_STATS_STEP_BITS,
};

typedef struct {
    uint64_t count, min, max;
    long double sum, squares; /* of each sample minus `origin`, to keep the variance exact */
    uint64_t origin;          /* the first sample */
    uint64_t buckets[RB_STATS_BUCKETS];
} rb_stats;

void rb_stats_reset(rb_stats *stats);
/* Adds the `count` gaps between `count + 1` rising time stamps. */
void rb_stats_add_gaps(rb_stats *stats, const uint64_t *stamps, size_t count);

double rb_stats_mean(const rb_stats *stats);
double rb_stats_stdev(const rb_stats *stats);
/* Nearest rank. NAN unless there are enough samples to have one beyond it: 100 for 0.99. */
double rb_stats_quantile(const rb_stats *stats, double quantile);
/* Half the width of the median's 95% interval, as a share of the median; NAN below 6 samples. */
double rb_stats_median_interval(const rb_stats *stats);
/* The middle of a bucket, kept between the smallest and the largest sample. */
double rb_stats_bucket_value(const rb_stats *stats, size_t bucket);

/* ---- textfile.c and hostlist.c: text that people wrote ---- */

/*
 * Reads a file of at most `limit` bytes, with \n for every line end and no byte order mark. UTF-16
 * that has a mark becomes UTF-8; other bytes stay as they are. The caller frees it. NULL on
 * failure.
 */
char *rb_read_text_file(const char *path, size_t limit, rb_error *error);
/* The same for bytes in memory. Binary data is refused. */
char *rb_decode_text(const void *bytes, size_t size, const char *origin, rb_error *error);

#define RB_UTF8_MARK "\xef\xbb\xbf" /* the byte order mark */
#define RB_MAX_NAMES ((size_t)1 << 18)
#define RB_MAX_NAME_BYTES 255

typedef struct {
    char **items;
    size_t count;
} rb_strings;

/* Appends the names in "node[01-04,7],login", up to RB_MAX_NAMES. Free them after a failure too. */
bool rb_hostlist_expand(const char *list, rb_strings *names, rb_error *error);
/*
 * The reverse, which sorts the names. The caller frees it. NULL if a name cannot stand in a list.
 */
char *rb_hostlist_text(const char **names, size_t count);
void rb_strings_free(rb_strings *names);
/* Whatever the letter case; a short name matches the same name with a domain. */
bool rb_same_host(const char *a, const char *b);

/* ---- lines.c: a text taken line by line, with errors that say where ---- */

#define RB_BLANKS " \t\r\f\v"
#define RB_DIGITS "0123456789"

typedef struct {
    const char *origin;
    size_t number; /* of the line that errors name */
    rb_error *error;
    char *copy, *rest;
    bool not_utf8; /* some bytes were not UTF-8, and the copy has '?' for each */
} rb_lines;

/* Copies the text. If it is longer than `limit`, this fails and there is nothing to close. */
bool rb_lines_open(rb_lines *lines, const char *text, size_t limit, const char *origin,
                   rb_error *error);
void rb_lines_close(rb_lines *lines);

/*
 * The next line that is neither blank nor a comment, trimmed, or NULL. It may be written to, and
 * lasts until the closing.
 */
char *rb_lines_next(rb_lines *lines);

/* Puts "ORIGIN:LINE: " before the error's text. Both always return false. */
static inline bool rb_lines_locate(const rb_lines *lines)
{
    const char *advice = " (the file has bytes that are not UTF-8, read as '?': save it as UTF-8)";
    return rb_fail(lines->error, "%s:%zu: %s%s", lines->origin, RB_MAX(lines->number, 1),
                   lines->error->text, lines->not_utf8 ? advice : "");
}

#define rb_lines_fail(lines, ...) \
    ((void)rb_fail((lines)->error, __VA_ARGS__), rb_lines_locate(lines))

/* These cut the text in place. */
char *rb_trim(char *text);
char *rb_without_comment(char *line);
/* The same, and without a spreadsheet's quotes, and its empty cells at either end. */
char *rb_plain_row(char *line);
/* Takes the next word off the text; "" at its end. */
char *rb_next_word(char **text, const char *separators);

/* ---- lookup.c: tables from names to indices, which ignore letter case ---- */

#define RB_AMBIGUOUS (RB_NONE - 1) /* several indices fit */

/* Start from {0}. */
typedef struct {
    void *root; /* NULL while the table is empty */
} rb_lookup;

/* A key is made as by printf. It has room for one name of RB_MAX_NAME_BYTES and some numbers. */
uint32_t rb_lookup_get(const rb_lookup *table, const char *format, ...) RB_PRINTF(2, 3);
/* Where the key's index is kept, for the caller to read or set. A new key's is RB_NONE. */
uint32_t *rb_lookup_slot(rb_lookup *table, const char *format, ...) RB_PRINTF(2, 3);
void rb_lookup_free(rb_lookup *table);

/* Sets a slot, or makes it RB_AMBIGUOUS if it holds another index. */
void rb_lookup_claim(uint32_t *slot, uint32_t index);

/* These need a table that holds only hosts. A known name keeps its index, which is returned. */
uint32_t rb_lookup_add_host(rb_lookup *hosts, const char *name, uint32_t index);
/* Tries the exact name, then matches as rb_same_host does. May give RB_AMBIGUOUS or RB_NONE. */
uint32_t rb_lookup_find_host(const rb_lookup *hosts, const char *name);

/* ---- escape.c: writes untrusted text safely. A byte that is not UTF-8 shows as '?' ---- */

#define RB_NOT_UTF8 0x110000U
/* Steps over one character and returns its code, or over one byte and returns RB_NOT_UTF8. */
uint32_t rb_next_character(const char **text);

/* With its quotes; also safe within an HTML script element. */
void rb_put_json(FILE *out, const char *text);

/* These show control characters as '?' too. */

void rb_put_markup(FILE *out, const char *text); /* XML or HTML, content or attribute */
void rb_put_csv(FILE *out, const char *text);    /* one cell, and never a formula */
void rb_put_label(FILE *out, const char *text);  /* a Prometheus label's value */

/* Prints a line for a terminal: likewise, and without trailing blanks. */
void rb_say(FILE *out, const char *format, ...) RB_PRINTF(2, 3);

/* The number of characters that rb_say() prints. */
size_t rb_text_width(const char *text);

/* ---- emit.c: strict JSON as a stream. A NULL key makes an item of an array ---- */

/* The largest count that every JSON parser reads exactly. Larger ones are written as text. */
#define RB_EXACT_COUNT (UINT64_C(1) << 53)

typedef struct {
    FILE *out;
    bool after_value;
} rb_emitter;

void rb_emit_open(rb_emitter *json, const char *key, char bracket);
void rb_emit_close(rb_emitter *json, char bracket);

void rb_emit_text(rb_emitter *json, const char *key, const char *text); /* NULL: null */
void rb_emit_texts(rb_emitter *json, const char *key, char *const *texts, size_t count);
void rb_emit_flag(rb_emitter *json, const char *key, bool flag);
void rb_emit_count(rb_emitter *json, const char *key, uint64_t count);
void rb_emit_index(rb_emitter *json, const char *key, uint32_t index); /* RB_NONE: null */
void rb_emit_figure(rb_emitter *json, const char *key, double figure); /* NAN: null */
/* An array of figures that were floats, or of counts up to RB_EXACT_COUNT. NAN: null. */
void rb_emit_numbers(rb_emitter *json, const char *key, const double *values, size_t count,
                     bool figures);
/* With as many more digits as it takes to read back the same. */
void rb_emit_float(rb_emitter *json, const char *key, float value);
/* {"first_bin", "counts"}, without the empty bins at either end; nothing if all are empty. */
void rb_emit_histogram(rb_emitter *json, const uint64_t *bins, size_t count);

/* ---- measurement.c: what measuring one pair yields ---- */

/* Each enumeration has a table of its public names, ended by NULL. */
uint32_t rb_name_index(const char *const *names, const char *name); /* RB_NONE if absent */

typedef enum {
    RB_OK,
    /* The fabric failed. */
    RB_PORT_DOWN,        /* an end was not active, so nothing was tried */
    RB_PORT_DEAD,        /* not tried: an end had failed with every partner it was given */
    RB_CONNECT_FAILED,   /* no connection could be made */
    RB_TIMEOUT,          /* nothing arrived before the deadline */
    RB_UNREACHABLE,      /* the transport ran out of retries */
    RB_COMPLETION_ERROR, /* any other failed completion */
    RB_CORRUPT,          /* wrong bytes arrived */
    /* Nothing was learnt about the fabric: the run is incomplete. */
    RB_HOST_ERROR,  /* a rank could not get a resource */
    RB_UNSUPPORTED, /* a device cannot run the test */
    RB_RANK_LOST,   /* a rank did not answer over MPI */
    RB_INTERRUPTED,
} rb_status;
extern const char *const rb_status_names[];
bool rb_status_is_fault(rb_status status);   /* any of the first group */
bool rb_status_is_silence(rb_status status); /* a fault in which the two ends lost touch */

typedef enum {
    RB_RC,
    RB_UC,
    RB_UD
} rb_transport;
extern const char *const rb_transport_names[];

typedef enum {
    RB_LATENCY,
    RB_BANDWIDTH,
    RB_CHECK /* ping: a status and a number of exchanges, no figures */
} rb_kind;
extern const char *const rb_kind_names[];

typedef struct {
    uint32_t src, dst;
} rb_pair;

/* The settings that a measurement really ran with. Zero it before filling it in. */
typedef struct {
    uint64_t size; /* less than the step's if a slow link left no time to reach it */
    uint32_t mtu, qps, tx_depth, rx_depth, post_list, signal_every, inline_size, outstanding_reads;
    uint32_t service_level, traffic_class, pkey;
    char method[16];     /* how arrival was proven; only equal methods are comparable */
    char addressing[24]; /* "lid", "RoCE v2 IPv4", "rdma_cm", ... */
    char wait[8];        /* "spin", "yield" or "events" */
    bool new_post_api, extended_cq, srq, relaxed_ordering, huge_pages, verified;
} rb_setup;

static inline bool rb_same_setup(const rb_setup *a, const rb_setup *b)
{
    /* No padding lies before the last member. */
    return !memcmp((const char *)a, (const char *)b, offsetof(rb_setup, verified)) &&
           a->verified == b->verified;
}

/*
 * One measurement. `src` posts. Latency and checks have one cell a pair; bandwidth has one a
 * direction. What was not measured is NAN, so start from rb_cell_blank().
 */
typedef struct {
    uint32_t src, dst;
    uint32_t round;  /* index into the result's rounds */
    uint32_t detail; /* index of the error message in the result's details, or RB_NONE */
    uint64_t samples;
    uint16_t status; /* an rb_status */
    uint16_t setup;  /* index into setups, or RB_NO_SETUP */
    float min_us, median_us, mean_us, p99_us, p999_us, max_us, stdev_us;
    float gbit_s, worst_gbit_s; /* over the whole time, and in its slowest hundredth */
    float interval_pct;         /* half the 95% interval of median_us or gbit_s */
    float lost_pct;             /* UC and UD only */
    float off_cpu_pct;          /* the share of the time for which a polling rank was not running */
    uint32_t flow_label;        /* of its first QP, on RoCE; 0: none */
} rb_cell;
#define RB_NO_SETUP UINT16_MAX

typedef enum {
    RB_PLAIN,
    RB_LOADED,      /* latency while others stream, to compare with the plain step of that size */
    RB_LOAD,        /* the streams that make that load; recorded, but no port is judged by them */
    RB_ALL_AT_ONCE, /* every port of a host streams both ways, to compare with the plain step */
    RB_HOST_LOAD,   /* the same between two hosts, in the acceptance run */
    RB_INCAST_LOAD, /* several hosts stream to one port, likewise */
} rb_role;
extern const char *const rb_role_names[];

/* Bin i counts the latencies from 2^(i/4) ns up to the next bin's. */
enum {
    RB_HISTOGRAM_BINS = 144,
    RB_HISTOGRAM_BINS_AN_OCTAVE = 4
};

/* What measuring one pair yields. */
typedef struct {
    rb_cell cells[2]; /* src to dst, and in a bidirectional step the reverse */
    rb_setup setup;   /* its size is 0 if the pair failed before it was set up */
    struct {
        float seconds, ago_s; /* its longest wait, and how long before the pair's end that began */
        float late_s;         /* the most by which a wait outlasted what was in flight */
        bool froze,
            broke_off; /* that was too long to be healthy; and the pair did not sit it out */
    } silence;
    bool has_histogram; /* else it is not even zeroed, which a large run has no time for */
    rb_error detail;
    uint64_t histogram[RB_HISTOGRAM_BINS];
} rb_outcome;

rb_cell rb_cell_blank(rb_pair pair, rb_status status);
void rb_outcome_blank(rb_outcome *outcome, rb_pair pair, rb_status status);
