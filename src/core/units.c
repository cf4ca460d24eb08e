/* Reads and prints counts, sizes and times. */
#include "rdmabench/core.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <time.h>

static const char *const size_units[] = {"B", "KiB", "MiB", "GiB", "TiB"};

const char *rb_skip_count(const char *text, int base, uint64_t *count)
{
    if (!(base == 16 ? isxdigit : isdigit)((unsigned char)*text))
        return NULL;
    char *rest;
    errno = 0;
    *count = strtoull(text, &rest, base);
    return errno ? NULL : rest;
}

bool rb_parse_count(const char *text, uint64_t *count)
{
    const char *rest = rb_skip_count(text, strncasecmp(text, "0x", 2) ? 10 : 16, count);
    return rest && !*rest;
}

bool rb_parse_size(const char *text, uint64_t *bytes)
{
    const char *rest = rb_skip_count(text, 10, bytes);
    if (!rest)
        return false;
    rest += strspn(rest, " ");
    for (unsigned power = 1; power < RB_COUNT(size_units); power++) {
        if (toupper((unsigned char)*rest) != size_units[power][0])
            continue;
        if (*bytes > UINT64_MAX >> (10 * power))
            return false;
        *bytes <<= 10 * power;
        return !rest[1] || !strcasecmp(rest + 1, "b") || !strcasecmp(rest + 1, "ib");
    }
    return !*rest || !strcasecmp(rest, "b");
}

bool rb_parse_time(const char *text, double bare_unit_s, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1},
                 {"m", 60},    {"min", 60},  {"h", 3600},  {"d", 86400}};
    char *rest;
    double value = strtod(text, &rest);
    if (rest == text || rest != text + strspn(text, RB_DIGITS "."))
        return false;
    rest += strspn(rest, " ");
    double unit = *rest ? NAN : bare_unit_s;
    for (size_t i = 0; i < RB_COUNT(units); i++)
        if (!strcasecmp(rest, units[i].name))
            unit = units[i].seconds;
    *seconds = value * unit;
    return isfinite(*seconds);
}

rb_label rb_size_text(uint64_t bytes)
{
    size_t power = 0;
    for (; bytes && bytes % 1024 == 0 && power + 1 < RB_COUNT(size_units); power++)
        bytes /= 1024;
    return rb_label_of("%" PRIu64 " %s", bytes, size_units[power]);
}

rb_label rb_time_text(double seconds)
{
    long whole = lround(seconds);
    if (seconds < 0.9995)
        return rb_label_of("%.3g ms", seconds * 1e3);
    if (seconds < 9.95)
        return rb_label_of("%.2g s", seconds);
    if (whole < 120)
        return rb_label_of("%ld s", whole);
    if (whole < 3600)
        return rb_label_of("%ld min %ld s", whole / 60, whole % 60);
    return rb_label_of("%ld h %ld min", whole / 3600, whole / 60 % 60);
}

rb_label rb_date_text(uint64_t time_ms)
{
    rb_label word;
    time_t seconds = (time_t)(time_ms / 1000);
    struct tm date;
    if (!time_ms || !gmtime_r(&seconds, &date) ||
        !strftime(word.text, sizeof word.text, "%Y-%m-%d %H:%M:%S UTC", &date))
        RB_SET(word.text, "an unknown time");
    return word;
}

double rb_gbit_s(double bytes, double seconds)
{
    return bytes * 8 / seconds / 1e9;
}

float rb_figure(double value)
{
    if (!isfinite(value))
        return NAN;
    return (float)strtod(rb_label_of("%.*g", RB_FIGURE_DIGITS, value).text, NULL);
}
