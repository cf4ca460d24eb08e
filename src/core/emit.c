/* Writes JSON to a stream, one value at a time. */
#include "rdmabench/core.h"

#include <endian.h>

static FILE *begin(rb_emitter *json, const char *key)
{
    if (json->after_value)
        putc_unlocked(',', json->out);
    json->after_value = true;
    if (key) {
        rb_put_json(json->out, key);
        fputc(':', json->out);
    }
    return json->out;
}

void rb_emit_open(rb_emitter *json, const char *key, char bracket)
{
    fputc(bracket, begin(json, key));
    json->after_value = false;
}

void rb_emit_close(rb_emitter *json, char bracket)
{
    fputc(bracket, json->out);
    json->after_value = true;
}

void rb_emit_text(rb_emitter *json, const char *key, const char *text)
{
    if (text)
        rb_put_json(begin(json, key), text);
    else
        fputs("null", begin(json, key));
}

void rb_emit_texts(rb_emitter *json, const char *key, char *const *texts, size_t count)
{
    rb_emit_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        rb_emit_text(json, NULL, texts[i]);
    rb_emit_close(json, ']');
}

void rb_emit_flag(rb_emitter *json, const char *key, bool flag)
{
    fputs(flag ? "true" : "false", begin(json, key));
}

void rb_emit_count(rb_emitter *json, const char *key, uint64_t count)
{
    fprintf(begin(json, key), count > RB_EXACT_COUNT ? "\"%" PRIu64 "\"" : "%" PRIu64, count);
}

void rb_emit_index(rb_emitter *json, const char *key, uint32_t index)
{
    if (index == RB_NONE)
        rb_emit_text(json, key, NULL);
    else
        rb_emit_count(json, key, index);
}

static void emit_digits(rb_emitter *json, const char *key, double figure, int digits)
{
    if (isfinite(figure))
        fprintf(begin(json, key), "%.*g", digits, figure);
    else
        rb_emit_text(json, key, NULL);
}

void rb_emit_figure(rb_emitter *json, const char *key, double figure)
{
    emit_digits(json, key, figure, RB_FIGURE_DIGITS);
}

/* A byte for each digit of the numbers below 1,000, the first one lowest. */
#define TEN(base)                                                                   \
    (base), (base) + 0x10000, (base) + 0x20000, (base) + 0x30000, (base) + 0x40000, \
        (base) + 0x50000, (base) + 0x60000, (base) + 0x70000, (base) + 0x80000, (base) + 0x90000
#define HUNDRED(base)                                                                              \
    TEN(base), TEN((base) + 0x100), TEN((base) + 0x200), TEN((base) + 0x300), TEN((base) + 0x400), \
        TEN((base) + 0x500), TEN((base) + 0x600), TEN((base) + 0x700), TEN((base) + 0x800),        \
        TEN((base) + 0x900)
static const uint32_t three_digits[] = {HUNDRED(0), HUNDRED(1), HUNDRED(2), HUNDRED(3), HUNDRED(4),
                                        HUNDRED(5), HUNDRED(6), HUNDRED(7), HUNDRED(8), HUNDRED(9)};

RB_INLINE uint64_t six_digits(uint32_t value)
{
    return three_digits[value / 1000] | (uint64_t)three_digits[value % 1000] << 24;
}

RB_INLINE void put_digits(char *at, uint64_t digits)
{
    memcpy(at, &(uint64_t){htole64(digits | 0x3030303030303030)}, sizeof digits);
}

/* These return the end of the number, and may write 16 bytes beyond it. */
static char *put_any(char *at, double value, int digits)
{
    return isfinite(value) ? at + sprintf(at, "%.*g", digits, value) : mempcpy(at, "null", 4);
}

RB_INLINE char *put_count(char *at, double count)
{
    if (!(count >= 0 && count < 1e6))
        return put_any(at, count, 20);
    uint64_t digits = six_digits((uint32_t)count);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 40) / 8;
    put_digits(at, digits >> 8 * zeros);
    return at + 6 - zeros;
}

/*
 * As "%.6g". A float times any of these powers is exact, so it rounds just as printf does. Most
 * figures have as many `decimals` as the one before.
 */
RB_INLINE char *put_figure(char *at, double figure, int *decimals)
{
    static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    double scaled = figure * tens[*decimals];
    if (!(scaled >= 1e5 && scaled < 999999.5)) {
        if (figure == 0)
            return mempcpy(at, "0", 1);
        for (*decimals = 0; *decimals < 9 && figure * tens[*decimals] < 1e5;)
            ++*decimals;
        scaled = figure * tens[*decimals];
        if (!(scaled >= 1e5 && scaled < 999999.5))
            return put_any(at, figure, RB_FIGURE_DIGITS);
    }
    uint64_t digits = six_digits((uint32_t)(scaled + 0x1p52 - 0x1p52));
    int kept = 8 - __builtin_clzll(digits) / 8, whole = 6 - *decimals;
    if (whole <= 0) {
        put_digits(mempcpy(at, "0.", 2), 0);
        put_digits(at + 2 - whole, digits);
        return at + 2 - whole + kept;
    }
    put_digits(at, digits);
    at[whole] = '.';
    put_digits(at + whole + 1, digits >> 8 * whole);
    return at + (kept > whole ? kept + 1 : whole);
}

/* A large run saves a billion of these, for which printf would take minutes. */
void rb_emit_numbers(rb_emitter *json, const char *key, const double *values, size_t count,
                     bool figures)
{
    enum {
        AT_ONCE = 512,
        ROOM_EACH = 32
    };
    char text[AT_ONCE * ROOM_EACH];
    int decimals = 0;
    rb_emit_open(json, key, '[');
    for (size_t some; (some = RB_MIN(count, AT_ONCE)); values += some) {
        char *at = text;
        RB_EACH (const double, value, values, some) {
            at = figures ? put_figure(at, *value, &decimals) : put_count(at, *value);
            *at++ = ',';
        }
        count -= some;
        fwrite(text, 1, (size_t)(at - text) - !count, json->out);
    }
    rb_emit_close(json, ']');
}

void rb_emit_float(rb_emitter *json, const char *key, float value)
{
    emit_digits(json, key, value, rb_figure(value) == value ? RB_FIGURE_DIGITS : 9);
}

void rb_emit_histogram(rb_emitter *json, const uint64_t *bins, size_t count)
{
    size_t first = 0;
    while (count && !bins[count - 1])
        count--;
    if (!count)
        return;
    while (!bins[first])
        first++;
    rb_emit_open(json, "histogram", '{');
    rb_emit_count(json, "first_bin", first);
    rb_emit_open(json, "counts", '[');
    for (size_t i = first; i < count; i++)
        rb_emit_count(json, NULL, bins[i]);
    rb_emit_close(json, ']');
    rb_emit_close(json, '}');
}
