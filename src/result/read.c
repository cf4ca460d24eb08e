/* Reads a result file, line by line. */

#include "records.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_START "{\"record\":\"rdmabench\""

typedef struct {
    FILE *file;
    char *buffer; /* holds the bytes from `start` to `end`, and has room for a 0 after them */
    size_t start, end, room;
    uint64_t offset, line_number; /* of the end of the last line handed out */
    rb_parser parser;
    bool has_header;
    size_t cell_total;
} reader;

typedef struct {
    char *text; /* NULL at the end of the file */
    size_t length;
    bool ended; /* by a line end */
} line;

/* Unlike getline, this gives up on a line that never ends. */
static bool fill(reader *in, rb_error *error)
{
    size_t held = in->end - in->start;
    if (held > RB_LONGEST_LINE)
        return rb_fail(error, "it is longer than the limit of %d MiB", RB_LONGEST_LINE >> 20);
    size_t room = RB_MIN(RB_MAX(in->room, 2 * held), RB_LONGEST_LINE + 1);
    char *buffer = room > in->room ? rb_alloc(room + 1, 1) : in->buffer;
    memmove(buffer, in->buffer + in->start, held);
    if (buffer != in->buffer)
        free(in->buffer);
    in->buffer = buffer;
    in->room = room;
    in->start = 0;
    in->end = held + fread(buffer + held, 1, room - held, in->file);
    return !ferror(in->file) || rb_fail(error, "%s", strerror(errno));
}

static bool next_line(reader *in, line *next, rb_error *error)
{
    char *end;
    in->line_number++;
    while (!(end = memchr(in->buffer + in->start, '\n', in->end - in->start)) && !feof(in->file))
        if (!fill(in, error))
            return false;
    char *text = in->buffer + in->start;
    size_t length = end ? (size_t)(end - text) : in->end - in->start;
    *next = (line){end || length ? text : NULL, length, end != NULL};
    text[length] = '\0';
    in->start += length + next->ended;
    in->offset += length + next->ended;
    if (in->line_number == 1 && !strncmp(text, "\xef\xbb\xbf", 3)) {
        next->text += 3;
        next->length -= 3;
    }
    return true;
}

static bool read_note(const rb_node *record, rb_result *result, rb_error *error)
{
    rb_note *note = RB_APPEND(result->notes, result->note_count);
    if (!rb_parse_fields(record, rb_note_fields, note, error))
        return false;
    return note->endpoint == RB_NONE || note->endpoint < result->endpoint_count ||
           rb_fail(error, "'endpoint' is out of range");
}

static bool read_record(reader *in, rb_result *result, rb_error *error)
{
    const rb_node *record = in->parser.root;
    const char *type = rb_node_text(rb_node_member(record, "record"));
    bool header = type && !strcmp(type, "rdmabench");
    if (!in->has_header) {
        in->has_header = true;
        return header ? rb_read_header(record, result, error)
                      : rb_fail(error, "this is not a result file, which --save writes");
    }
    if (!type || header)
        return rb_fail(error, type ? "a second run starts here" : "'record' is missing");
    if (!strcmp(type, "end"))
        return rb_parse_fields(record, rb_end_fields, result, error);
    bool round = !strcmp(type, "round");
    if (!round && strcmp(type, "note") != 0)
        return true;
    result->ending = RB_CUT_SHORT;
    result->ended_ms = 0;
    result->stop_reason[0] = '\0';
    return round ? rb_read_round(&in->parser, result, &in->cell_total, error)
                 : read_note(record, result, error);
}

static bool refuse_header(line first, rb_error *error)
{
    if (strncmp(first.text, HEADER_START, RB_MIN(first.length, strlen(HEADER_START))) != 0 ||
        (first.ended && first.length < strlen(HEADER_START)))
        return rb_fail(error, "this is not a result file, which --save writes");
    return first.ended ? false : rb_fail(error, "the header is cut short, so no round was saved");
}

static bool read_lines(reader *in, rb_result *result, uint64_t *whole_bytes, rb_error *error)
{
    for (line next; next_line(in, &next, error);) {
        if (!next.text)
            return in->has_header || rb_fail(error, "the file is empty: it has no header");
        if (strspn(next.text, " \t\r") == next.length)
            continue;
        if (!rb_parse_line(&in->parser, next.text, next.length, error))
            return in->has_header ? !next.ended : refuse_header(next, error);
        if (!read_record(in, result, error))
            return false;
        if (whole_bytes)
            *whole_bytes = in->offset;
    }
    return false;
}

bool rb_result_read(FILE *file, const char *name, rb_result *result, uint64_t *whole_bytes,
                    rb_error *error)
{
    reader in = {.file = file, .room = 1 << 18};
    in.buffer = rb_alloc(in.room + 1, 1);
    *result = (rb_result){0};
    bool read = read_lines(&in, result, whole_bytes, error);
    free(in.buffer);
    rb_parser_free(&in.parser);
    if (read)
        return true;
    rb_result_free(result);
    return rb_fail(error, "%s, line %" PRIu64 ": %s", name, in.line_number, error->text);
}
