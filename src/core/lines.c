/* Hands out a text line by line, and puts the file's name and the line before each error. */
#include "rdmabench/core.h"

bool rb_lines_open(rb_lines *lines, const char *text, size_t limit, const char *origin,
                   rb_error *error)
{
    *lines = (rb_lines){.origin = origin, .error = error};
    if (strnlen(text, limit + 1) > limit)
        return rb_lines_fail(lines, "the text is larger than the limit of %s",
                             rb_size_text(limit).text);
    char *out = lines->rest = lines->copy = rb_strdup(text);
    while (*text) {
        const char *start = text;
        uint32_t code = rb_next_character(&text);
        lines->not_utf8 |= code == RB_NOT_UTF8;
        if (code == RB_NOT_UTF8) /* as a result file keeps it, so that both read alike */
            *out++ = '?';
        else if (code == 0xa0 || code == 0x202f) /* no-break spaces, as pasted from a document */
            *out++ = ' ';
        else
            out = mempcpy(out, start, (size_t)(text - start));
    }
    *out = '\0';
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

char *rb_plain_row(char *line)
{
    static const char empty[] = RB_BLANKS ",;";
    char *out = line;
    for (const char *at = line; *at && *at != '#'; at++)
        if (*at != '"')
            *out++ = *at;
    while (out > line && strchr(empty, out[-1]))
        out--;
    *out = '\0';
    /* Excel begins a file with this to name its separator. */
    return strncmp(line, "sep=", 4) != 0 || line[4] ? line + strspn(line, empty) : out;
}
