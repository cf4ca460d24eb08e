/* Files in whatever encoding an editor chose, as UTF-8. */
#include "rdmabench/core.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTE_ORDER_MARK = 0xfeff,
    DOS_END_OF_FILE = 0x1a,
    ESCAPE = 0x1b,
};
#define MALFORMED UINT32_MAX

typedef struct {
    const unsigned char *at, *end;
} source;

/* Takes one character off a source that is not empty. */
typedef uint32_t decoder(source *in);

static bool is_surrogate(uint32_t code)
{
    return code >= 0xd800 && code <= 0xdfff;
}

static uint32_t next_latin1(source *in)
{
    return *in->at++;
}

static uint32_t next_utf8(source *in)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = *in->at++;
    if (code < 0x80)
        return code;
    if (code < 0xc0 || code >= 0xf8)
        return MALFORMED;
    unsigned more = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
    code &= 0x3fU >> more;
    for (unsigned i = 0; i < more; i++) {
        if (in->at == in->end || (*in->at & 0xc0) != 0x80)
            return MALFORMED;
        code = code << 6 | (*in->at++ & 0x3fU);
    }
    return code < least[more] || code > 0x10ffff || is_surrogate(code) ? MALFORMED : code;
}

static uint32_t next_unit(source *in, unsigned high_byte)
{
    if (in->end - in->at < 2)
        return MALFORMED;
    uint32_t unit = (uint32_t)in->at[high_byte] << 8 | in->at[1 - high_byte];
    in->at += 2;
    return unit;
}

static uint32_t next_utf16(source *in, unsigned high_byte)
{
    uint32_t first = next_unit(in, high_byte);
    if (!is_surrogate(first))
        return first;
    uint32_t second = next_unit(in, high_byte);
    if (first >= 0xdc00 || second < 0xdc00 || second > 0xdfff)
        return MALFORMED;
    return 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
}

static uint32_t next_utf16_little(source *in)
{
    return next_utf16(in, 1);
}

static uint32_t next_utf16_big(source *in)
{
    return next_utf16(in, 0);
}

static decoder *choose_decoder(source in)
{
    size_t size = (size_t)(in.end - in.at);
    /* Without a mark, UTF-16 shows in the zero half of its first character. */
    if (size >= 2 && (!memcmp(in.at, "\xff\xfe", 2) || !in.at[1]))
        return next_utf16_little;
    if (size >= 2 && (!memcmp(in.at, "\xfe\xff", 2) || !in.at[0]))
        return next_utf16_big;
    if (size >= 3 && !memcmp(in.at, "\xef\xbb\xbf", 3))
        return next_utf8;
    while (in.at < in.end)
        if (next_utf8(&in) == MALFORMED)
            return next_latin1;
    return next_utf8;
}

static char *put_utf8(char *out, uint32_t code)
{
    static const uint32_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(lead[more] | code >> (6 * more));
    while (more--)
        *out++ = (char)(0x80 | (code >> (6 * more) & 0x3f));
    return out;
}

static const char *why_not_text(uint32_t code)
{
    if (code == MALFORMED)
        return "the text begins as UTF-8 or UTF-16, but has a broken character here";
    return code == ESCAPE ? "a terminal's colour codes were saved with the text: remove them"
                          : "a NUL or another control character: this is not a text file";
}

char *rb_decode_text(const void *bytes, size_t size, const char *origin, rb_error *error)
{
    source in = {bytes, (const unsigned char *)bytes + size};
    decoder *next = choose_decoder(in);
    char *text = rb_alloc(2 * size + 1, 1), *out = text; /* Latin-1 grows most: it may double */
    size_t line = 1;
    for (uint32_t code, previous = 0; in.at < in.end; previous = code) {
        code = next(&in);
        if (code == BYTE_ORDER_MARK || (code == '\n' && previous == '\r') ||
            (code == DOS_END_OF_FILE && in.at == in.end))
            continue;
        if (code == MALFORMED || code < '\t' || (code > '\r' && code < ' ')) {
            rb_fail(error, "%s:%zu: %s", origin, line, why_not_text(code));
            free(text);
            return NULL;
        }
        bool ends_line = code == '\n' || code == '\r';
        line += ends_line;
        out = put_utf8(out, ends_line ? '\n' : code);
    }
    return text;
}

char *rb_read_text_file(const char *path, size_t limit, rb_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        rb_fail(error, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    /* A pipe has no size to ask for, and pages that stay untouched cost nothing. */
    char *bytes = rb_alloc(limit + 1, 1), *text = NULL;
    size_t size = fread(bytes, 1, limit + 1, file);
    if (ferror(file))
        rb_fail(error, "cannot read %s: %s", path, strerror(errno));
    else if (size > limit)
        rb_fail(error, "%s is larger than the limit of %s", path, rb_size_text(limit).text);
    else
        text = rb_decode_text(bytes, size, path, error);
    free(bytes);
    fclose(file);
    return text;
}
