/* Writes JSON to a stream, one value at a time. */
#include "rdmabench/core.h"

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

/* These two return the end of what they write. */
RB_INLINE char *put_digits(char *at, uint64_t value)
{
    int digits = 1;
    for (uint64_t bound = 10; value >= bound; bound *= 10)
        digits++;
    for (int i = digits; i-- > 0; value /= 10)
        at[i] = (char)('0' + value % 10);
    return at + digits;
}

/* As "%.6g". A float times any of these powers is exact, so it rounds just as printf does. */
RB_INLINE char *put_figure(char *at, double figure)
{
    static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    int decimals = 0;
    while (decimals + 1 < (int)RB_COUNT(tens) && figure * tens[decimals] < 1e5)
        decimals++;
    double scaled = figure * tens[decimals];
    if (scaled < 1e5 || scaled >= 999999.5)
        return at + (figure == 0 ? (*at = '0', 1) : sprintf(at, "%.*g", RB_FIGURE_DIGITS, figure));
    uint32_t digits = (uint32_t)(scaled + 0x1p52 - 0x1p52);
    char text[] = "0000000000";
    for (int i = 9; i >= 4; i--, digits /= 10)
        text[i] = (char)('0' + digits % 10);
    int point = 10 - decimals, first = RB_MIN(point - 1, 4), end = 10;
    while (end > point && text[end - 1] == '0')
        end--;
    for (int i = first; i < end; i++) {
        *at = '.';
        at += i == point;
        *at++ = text[i];
    }
    return at;
}

/* A large run saves a billion of these, for which printf would take minutes. */
void rb_emit_numbers(rb_emitter *json, const char *key, const double *values, size_t count,
                     bool figures)
{
    char text[4096], *at = text;
    rb_emit_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            at = mempcpy(at, "null", 4);
        else
            at = figures ? put_figure(at, values[i]) : put_digits(at, (uint64_t)(int64_t)values[i]);
        *at = ',';
        at += i + 1 < count;
        if (i + 1 == count || at > text + sizeof text - 32) {
            fwrite(text, 1, (size_t)(at - text), json->out);
            at = text;
        }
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
