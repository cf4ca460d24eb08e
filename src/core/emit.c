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
