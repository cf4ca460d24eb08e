/* Escapes text from hosts and files, so that it is safe in each output format. */
#include "rdmabench/core.h"

uint32_t rb_next_character(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return RB_NOT_UTF8;
    unsigned more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    uint32_t code = bytes[0] & (0x3fU >> more);
    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return RB_NOT_UTF8;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < least[more] || code >= RB_NOT_UTF8 || (code >= 0xd800 && code < 0xe000))
        return RB_NOT_UTF8;
    *text += more;
    return code;
}

/* This includes the marks that reverse the direction of text, and two that XML forbids. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* Writes the text, with each character of `special` replaced by its entry in `spellings`. */
static void put(FILE *out, const char *text, const char *special, const char *const *spellings,
                bool json)
{
    while (*text) {
        const char *start = text;
        uint32_t code = rb_next_character(&text);
        const char *found = code < 0x80 ? strchr(special, (int)code) : NULL;
        if (found)
            fputs(spellings[found - special], out);
        else if (json && is_control(code))
            fprintf(out, "\\u%04x", code);
        else if (code == RB_NOT_UTF8 || is_control(code))
            putc_unlocked('?', out);
        else
            while (start < text)
                putc_unlocked(*start++, out);
    }
}

void rb_put_json(FILE *out, const char *text)
{
    fputc('"', out);
    put(out, text, "\"\\\n<", (const char *const[]){"\\\"", "\\\\", "\\n", "\\u003c"}, true);
    fputc('"', out);
}

void rb_put_markup(FILE *out, const char *text)
{
    put(out, text, "&<>\"'", (const char *const[]){"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"},
        false);
}

void rb_put_csv(FILE *out, const char *text)
{
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    char first = text[strspn(text, " ")];
    fputs(quote, out);
    if (first && strchr("=+-@", first))
        fputc('\'', out);
    put(out, text, "\"", (const char *const[]){"\"\""}, false);
    fputs(quote, out);
}

void rb_put_label(FILE *out, const char *text)
{
    put(out, text, "\"\\", (const char *const[]){"\\\"", "\\\\"}, false);
}

void rb_say(FILE *out, const char *format, ...)
{
    RB_AUTO char *line = NULL;
    int length;
    RB_WITH_ARGUMENTS(length = vasprintf(&line, format, arguments));
    line = rb_allocated(length < 0 ? NULL : line);
    while (length && line[length - 1] == ' ')
        line[--length] = '\0';
    put(out, line, "", (const char *const[]){""}, false);
    fputc('\n', out);
}

size_t rb_text_width(const char *text)
{
    size_t width = 0;
    for (; *text; width++)
        rb_next_character(&text);
    return width;
}
