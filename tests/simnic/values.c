/* The values of a fabric description: numbers with units, words from a list, text. */
#include "simfab.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *look_up(const char *word, const char *choices)
{
    size_t length = strlen(word);

    for (const char *at = choices; at; at = strchr(at, ' ')) {
        at += *at == ' ';
        if (strncasecmp(at, word, length) == 0 && at[length] == '=')
            return at + length + 1;
    }
    return NULL;
}

int parse_choice(const char *text, const char *choices)
{
    const char *found = look_up(text, choices);

    if (!found)
        refuse("'%s' is not one of: %s", text, choices);
    return (int)strtol(found, NULL, 10);
}

static double parse_scaled(const char *text, const char *units, const char *example)
{
    char *unit;
    double number = strtod(text, &unit);
    const char *scale = look_up(unit, units);

    if (strcmp(text, "0") == 0)
        return 0;
    if (!isdigit((unsigned char)*text) || !scale)
        refuse("'%s' is not a value such as %s", text, example);
    return number * strtod(scale, NULL);
}

uint64_t parse_count(const char *text)
{
    char *unit;

    errno = 0;
    uint64_t number = strtoull(text, &unit, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    const char *shift = look_up(unit, "=0 k=10 m=20 g=30");

    if (!isdigit((unsigned char)*text) || errno || !shift)
        refuse("'%s' is not a number such as 12, 0x1f or 64k", text);
    return number << strtol(shift, NULL, 10);
}

static int parse_int(const char *text)
{
    uint64_t magnitude = parse_count(text + (*text == '-'));

    if (magnitude > INT_MAX)
        refuse("%s is too large", text);
    return *text == '-' ? -(int)magnitude : (int)magnitude;
}

void copy_text(char *to, size_t size, const char *text)
{
    if (strlen(text) >= size)
        refuse("'%s' is longer than %zu characters", text, size - 1);
    memcpy(to, text, strlen(text) + 1);
}

static void store(void *to, const struct field *field, const char *text)
{
    switch (field->type) {
    case VALUE_INT:
        *(int *)to = parse_int(text);
        break;
    case VALUE_COUNT:
        *(uint64_t *)to = parse_count(text);
        break;
    case VALUE_BOOL:
        *(bool *)to = parse_choice(text, field->choices ? field->choices : "no=0 yes=1");
        break;
    case VALUE_TIME:
        *(double *)to = parse_scaled(text, "ns=1 us=1e3 ms=1e6 s=1e9", "1.5us");
        break;
    case VALUE_RATE:
        *(double *)to = parse_scaled(text, "mbit=1e-3 gbit=1", "8gbit") / 8;
        break;
    case VALUE_SHARE:
        *(double *)to = parse_scaled(text, "%=0.01", "5%");
        break;
    case VALUE_TEXT:
        copy_text(to, field->size, text);
        break;
    case VALUE_CHOICE:
        *(int *)to = parse_choice(text, field->choices);
        break;
    }
}

bool set_field(void *object, const struct field *fields, size_t count, struct setting setting)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(fields[i].key, setting.key) == 0) {
            store((char *)object + fields[i].offset, &fields[i], setting.value);
            return true;
        }
    }
    return false;
}

bool set_lane(int lane, struct setting setting)
{
    static const struct field fields[] = {
        FIELD(lane, "latency", latency, TIME, NULL),
        FIELD(lane, "jitter", jitter, TIME, NULL),
        FIELD(lane, "rate", rate, RATE, NULL),
    };

    return set_field(&fabric->lanes[lane], fields, COUNT(fields), setting);
}
