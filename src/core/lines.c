#include "rdmabench/core.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Text pasted from a document or a web page has no-break spaces where it shows blanks. */
static char *copy_with_plain_blanks(const char *text)
{
    char *copy = rb_strdup(text), *out = copy;
    while (*text) {
        size_t wide = text[0] == '\xc2' && text[1] == '\xa0'                        ? 2
                      : text[0] == '\xe2' && text[1] == '\x80' && text[2] == '\xaf' ? 3
                                                                                    : 0;
        *out++ = (char)(wide ? ' ' : *text);
        text += wide ? wide : 1;
    }
    *out = '\0';
    return copy;
}

bool rb_lines_open(rb_lines *lines, const char *text, size_t limit, const char *origin,
                   rb_error *error)
{
    *lines = (rb_lines){.origin = origin, .error = error};
    if (strnlen(text, limit + 1) > limit)
        return rb_lines_fail(lines, "the text is larger than the limit of %s",
                             rb_size_text(limit).text);
    lines->rest = lines->copy = copy_with_plain_blanks(text);
    return true;
}

void rb_lines_close(rb_lines *lines)
{
    free(lines->copy);
}

char *rb_lines_next(rb_lines *lines)
{
    while (lines->rest && *lines->rest) {
        char *line = rb_trim(strsep(&lines->rest, "\n"));
        lines->number++;
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

bool(rb_lines_fail)(const rb_lines *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(lines->error->text, sizeof lines->error->text, format, arguments);
    va_end(arguments);
    return rb_lines_locate(lines);
}

bool rb_lines_locate(const rb_lines *lines)
{
    return rb_fail(lines->error, "%s:%zu: %s", lines->origin, RB_MAX(lines->number, 1),
                   lines->error->text);
}

char *rb_trim(char *text)
{
    text += strspn(text, RB_BLANKS);
    size_t length = strlen(text);
    while (length && strchr(RB_BLANKS, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

char *rb_without_comment(char *line)
{
    line[strcspn(line, "#")] = '\0';
    return rb_trim(line);
}

char *rb_next_word(char **text, const char *separators)
{
    char *word = *text + strspn(*text, separators);
    *text = word + strcspn(word, separators);
    if (**text)
        *(*text)++ = '\0';
    return word;
}
