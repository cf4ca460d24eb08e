#include "lift.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t' || *text == '\r')
        text++;
    return text;
}

/* The readers below return where they stopped, or NULL. */
static const char *read_digits(const char *text, uint64_t *digits)
{
    if (!is_digit(*text))
        return NULL;
    while (is_digit(*text))
        *digits = *digits * 10 + (uint64_t)(*text++ - '0');
    return text;
}

static const char *read_number(const char *start, double *number)
{
    /* With at most 15 digits both sides of the division are exact, so it rounds as strtod does. */
    static const double tens[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (*start == 'n') {
        *number = NAN;
        return strncmp(start, "null", 4) ? NULL : start + 4;
    }
    uint64_t digits = 0;
    const char *first = start + (*start == '-'), *point = read_digits(first, &digits), *end = point;
    if (point && *point == '.')
        end = read_digits(point + 1, &digits);
    if (!end || (*first == '0' && point > first + 1))
        return NULL;
    if (first == start && end - start <= 15 && *end != 'e' && *end != 'E') {
        *number = (double)digits / tens[end > point ? end - point - 1 : 0];
        return end;
    }
    if (*end == 'e' || *end == 'E')
        end = read_digits(end + 1 + (end[1] == '+' || end[1] == '-'), &digits);
    *number = strtod(start, NULL);
    return end;
}

static const char *read_array(rb_lifted *lifted, const char *text)
{
    do {
        double number;
        text = read_number(skip_blanks(text + 1), &number);
        if (!text)
            return NULL;
        if (lifted->count == lifted->number_room)
            *RB_APPEND(lifted->numbers, lifted->number_room) = 0;
        lifted->numbers[lifted->count++] = number;
        text = skip_blanks(text);
    } while (*text == ',');
    return *text == ']' ? text + 1 : NULL;
}

static void keep(rb_lifted *lifted, const char *text, size_t length)
{
    while (lifted->text_room <= lifted->length + length)
        *RB_APPEND(lifted->text, lifted->text_room) = 0;
    memcpy(lifted->text + lifted->length, text, length);
    lifted->length += length;
}

static const char *skip_string(const char *text, const char *end)
{
    for (text++; text < end && *text != '"'; text++)
        text += *text == '\\' && text + 1 < end;
    return text < end ? text + 1 : end;
}

void rb_lift_numbers(rb_lifted *lifted, const char *line, size_t length)
{
    const char *end = line + length, *kept = line;
    lifted->length = lifted->count = 0;
    for (const char *at = line; at < end;) {
        size_t start = lifted->count;
        const char *after = *at == '[' ? read_array(lifted, at) : NULL;
        if (!after) {
            lifted->count = start;
            at = *at == '"' ? skip_string(at, end) : at + 1;
            continue;
        }
        rb_word place;
        RB_SET(place.text, "[%zu,%zu]", start, lifted->count - start);
        keep(lifted, kept, (size_t)(at - kept));
        keep(lifted, place.text, strlen(place.text));
        kept = at = after;
    }
    keep(lifted, kept, (size_t)(end - kept));
}

void rb_lifted_free(rb_lifted *lifted)
{
    free(lifted->text);
    free(lifted->numbers);
}
