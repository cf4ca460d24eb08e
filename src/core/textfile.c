/* Reads a text file that a person wrote, whatever its line ends. */
#include "rdmabench/core.h"

#include <errno.h>
#include <iconv.h>

#define DOS_END_OF_FILE '\x1a'

/* Converts as much as it can, and moves `out` past it. Returns why it stopped early, or NULL. */
static const char *convert_utf16(char *bytes, size_t size, char **out, size_t room)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return "this system's iconv cannot read UTF-16: save the file as UTF-8";
    size_t outcome = iconv(converter, &bytes, &size, out, &room);
    iconv_close(converter);
    return outcome == SIZE_MAX ? "a broken UTF-16 character: save the file as UTF-8" : NULL;
}

char *rb_decode_text(const void *bytes, size_t size, const char *origin, rb_error *error)
{
    size_t room = 2 * size, line = 1; /* two bytes of UTF-16 make at most three of UTF-8 */
    char *text = rb_alloc(room + 1, 1), *end = text, *out = text;
    const char *refusal = NULL;
    if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        refusal = convert_utf16((char *)bytes, size, &end, room);
    else
        end = mempcpy(text, bytes, size);
    end -= end > text && end[-1] == DOS_END_OF_FILE;
    for (const char *at = text; at < end; at++) {
        if ((unsigned char)*at < ' ' && (*at < '\t' || *at > '\r')) {
            refusal = *at == '\x1b'
                          ? "a terminal's colour codes were saved with the text: remove them"
                          : "a NUL or another control character: this is not a text file, "
                            "or it is UTF-16 without a byte order mark: save it as UTF-8";
            break;
        }
        at += at[0] == '\r' && at[1] == '\n';
        line += *at == '\r' || *at == '\n';
        *out++ = (char)(*at == '\r' ? '\n' : *at);
        /* Files that were joined have a mark at the start of each part. */
        if (out - text >= 3 && !memcmp(out - 3, RB_UTF8_MARK, 3))
            out -= 3;
    }
    *out = '\0';
    if (!refusal)
        return text;
    rb_fail(error, "%s:%zu: %s", origin, line, refusal);
    free(text);
    return NULL;
}

char *rb_read_text_file(const char *path, size_t limit, rb_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        rb_fail(error, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    /* A pipe has no size to ask for, and pages that stay untouched cost nothing. */
    RB_AUTO char *bytes = rb_alloc(limit + 1, 1);
    char *text = NULL;
    size_t size = fread(bytes, 1, limit + 1, file);
    if (ferror(file))
        rb_fail(error, "cannot read %s: %s", path, strerror(errno));
    else if (size > limit)
        rb_fail(error, "%s is larger than the limit of %s", path, rb_size_text(limit).text);
    else
        text = rb_decode_text(bytes, size, path, error);
    fclose(file);
    return text;
}
