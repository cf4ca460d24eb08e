/* Reads a result file, which holds one JSON record on each line. */
#include "parse.h"

#include <errno.h>

#define HEADER_START "{\"record\":\"rdmabench\""
#define NOT_A_RESULT "this is not a result file, which --save writes"

typedef struct {
    FILE *file;
    char *buffer; /* the bytes from `start` to `end` are unread, and there is room for a 0 after */
    size_t start, end;
    char *line; /* the current line, within `buffer` */
    size_t length;
    bool has_line_end;
    uint64_t line_number, offset; /* `offset` is where the line ends in the file */
    bool has_header, header_only;
    size_t cell_total;
} reader;

/* Unlike getline, this gives up on a line that never ends. After the last line, it reads "". */
static bool next_line(reader *in, rb_error *error)
{
    char *end;
    in->line_number++;
    while (!(end = memchr(in->buffer + in->start, '\n', in->end - in->start)) && !feof(in->file)) {
        size_t held = in->end - in->start;
        size_t room = RB_MIN(RB_MAX(1 << 18, 2 * held), RB_LONGEST_LINE + 1);
        if (held > RB_LONGEST_LINE)
            return rb_fail(error, "it is longer than the limit of %d MiB", RB_LONGEST_LINE >> 20);
        in->buffer = rb_resize(memmove(in->buffer, in->buffer + in->start, held), room + 1, 1);
        in->start = 0;
        in->end = held + fread(in->buffer + held, 1, room - held, in->file);
        if (ferror(in->file))
            return rb_fail(error, "%s", strerror(errno));
    }
    in->line = in->buffer + in->start;
    in->length = end ? (size_t)(end - in->line) : in->end - in->start;
    in->line[in->length] = '\0';
    in->has_line_end = end != NULL;
    in->start += in->length + in->has_line_end;
    in->offset += in->length + in->has_line_end;
    if (in->line_number == 1 && !strncmp(in->line, RB_UTF8_MARK, 3)) {
        in->line += 3;
        in->length -= 3;
    }
    return true;
}

static bool check_format(const rb_node *record, rb_error *error)
{
    static const rb_field fields[] = {{"format", 0, sizeof(uint32_t), RB_FIELD_COUNT, true, NULL},
                                      {0}};
    uint32_t format;
    if (!rb_parse_fields(record, fields, &format, error))
        return false;
    if (format > RB_RESULT_FORMAT)
        return rb_fail(error,
                       "this is result format %u, and rdmabench " PACKAGE_VERSION
                       " reads up to format %d: use a newer rdmabench",
                       format, RB_RESULT_FORMAT);
    return format || rb_fail(error, "there is no result format 0");
}

static bool read_lists(const rb_node *record, rb_result *result, rb_error *error)
{
    rb_records settings = {0}, steps = {0}, rows = {0};
    bool read =
        rb_parse_records(record, "settings", rb_setting_fields, sizeof(rb_setting),
                         RB_MOST_SETTINGS, &settings, error) &&
        rb_parse_records(record, "steps", rb_step_fields, sizeof(rb_step), RB_MOST_STEPS, &steps,
                         error) &&
        rb_parse_records(record, "endpoints", rb_endpoint_fields, sizeof(rb_endpoint),
                         RB_MOST_ENDPOINTS, &rows, error) &&
        rb_cluster_from_endpoints(&result->cluster, rows.items, (uint32_t)rows.count, error);
    result->settings = settings.items;
    result->setting_count = settings.count;
    result->steps = steps.items;
    result->step_count = (uint32_t)steps.count;
    free(rows.items);
    return read;
}

static bool read_header(const rb_node *record, rb_result *result, rb_error *error)
{
    if (!check_format(record, error) || !rb_parse_fields(record, rb_run_fields, result, error) ||
        !read_lists(record, result, error))
        return false;
    for (size_t i = 0; i < RB_INPUTS; i++) {
        const rb_node *input = rb_node_member(rb_node_member(record, "inputs"), rb_input_names[i]);
        rb_input *own = &result->inputs[i];
        if (input && !rb_parse_fields(input, rb_input_fields, own, error))
            return rb_fail(error, "input %s: %s", rb_input_names[i], error->text);
        if (i == RB_TOPOLOGY_INPUT && own->text)
            rb_result_set_input(result, RB_TOPOLOGY_INPUT, own->origin, own->text);
    }
    return true;
}

static bool read_note(const rb_node *record, rb_result *result, rb_error *error)
{
    rb_note *note = RB_APPEND(result->notes, result->note_count);
    if (!rb_parse_fields(record, rb_note_fields, note, error))
        return false;
    uint32_t count = rb_endpoint_count(&result->cluster);
    if (note->peer != RB_NONE && note->peer >= count)
        return rb_fail(error, "'peer' is out of range");
    return note->endpoint == RB_NONE || note->endpoint < count ||
           rb_fail(error, "'endpoint' is out of range");
}

static bool check_pair(const rb_result *result, uint32_t src, uint32_t dst, rb_error *error)
{
    return (src != dst && RB_MAX(src, dst) < result->cluster.worker_count) ||
           rb_fail(error, "'src' or 'dst' is out of range");
}

static bool read_path(const rb_node *record, rb_result *result, rb_error *error)
{
    if (result->path_count == RB_MOST_PATHS)
        return rb_fail(error, "there are more than %d paths", RB_MOST_PATHS);
    rb_path_reading *path = RB_APPEND(result->paths, result->path_count);
    return rb_parse_fields(record, rb_path_fields, path, error) &&
           check_pair(result, path->src, path->dst, error) &&
           (path->step < result->step_count || rb_fail(error, "'step' is out of range"));
}

static bool read_train(const rb_node *record, rb_result *result, rb_error *error)
{
    if (result->train_count == RB_MOST_TRAINS)
        return rb_fail(error, "there are more than %d trains", RB_MOST_TRAINS);
    rb_train_reading *train = RB_APPEND(result->trains, result->train_count);
    return rb_parse_fields(record, rb_train_fields, train, error) &&
           check_pair(result, train->src, train->dst, error);
}

static bool read_placements(const rb_node *record, rb_cluster *cluster, rb_error *error)
{
    rb_records rows = {0};
    bool read = rb_parse_records(record, "endpoints", rb_placement_fields, sizeof(rb_endpoint),
                                 cluster->worker_count, &rows, error);
    for (uint32_t i = 0; read && i < rows.count; i++)
        rb_place_worker(cluster, i, (rb_endpoint *)rows.items + i);
    free(rows.items);
    return read;
}

static bool read_record(reader *in, const rb_node *record, rb_result *result, rb_error *error)
{
    const char *type = rb_node_text(rb_node_member(record, "record"));
    bool header = type && !strcmp(type, "rdmabench");
    if (!in->has_header) {
        in->has_header = true;
        return header ? read_header(record, result, error) : rb_fail(error, NOT_A_RESULT);
    }
    if (!type || header)
        return rb_fail(error, type ? "a second run starts here" : "'record' is missing");
    if (!strcmp(type, "end"))
        return rb_parse_fields(record, rb_end_fields, result, error);
    if (!strcmp(type, "placement"))
        return read_placements(record, &result->cluster, error);
    if (!strcmp(type, "train"))
        return read_train(record, result, error);
    bool round = !strcmp(type, "round"), path = !strcmp(type, "path");
    if (!round && !path && strcmp(type, "note") != 0)
        return true; /* a newer version may write other kinds of record */
    /* A resumed run appends to a file that may have ended already. */
    result->ending = RB_CUT_SHORT;
    result->ended_ms = 0;
    result->stop_reason[0] = '\0';
    return round ? rb_read_round(record, result, &in->cell_total, error)
                 : (path ? read_path : read_note)(record, result, error);
}

/* For a first line that does not parse. The parser's message stays if it is a damaged header. */
static bool refuse_header(const reader *in, rb_error *error)
{
    size_t compared = in->has_line_end ? SIZE_MAX : in->length;
    if (strncmp(in->line, HEADER_START, RB_MIN(compared, strlen(HEADER_START))) != 0)
        return rb_fail(error, NOT_A_RESULT);
    return !in->has_line_end && rb_fail(error, "the header is cut short, so no round was saved");
}

static bool read_lines(reader *in, rb_result *result, uint64_t *whole_bytes, rb_error *error)
{
    while (next_line(in, error)) {
        if (!in->length && !in->has_line_end)
            return in->has_header || rb_fail(error, "the file is empty: it has no header");
        if (strspn(in->line, " \t\r") == in->length)
            continue;
        rb_node *record = rb_parse_line(in->line, in->length, error);
        if (!record) /* a run that was killed may leave half a record at the end, which is ignored
                      */
            return in->has_header ? !in->has_line_end : refuse_header(in, error);
        bool read = read_record(in, record, result, error);
        rb_node_free(record);
        if (!read || in->header_only)
            return read;
        if (whole_bytes)
            *whole_bytes = in->offset;
    }
    return false;
}

bool rb_result_read(FILE *file, const char *name, rb_result *result, uint64_t *whole_bytes,
                    rb_error *error)
{
    reader in = {.file = file, .buffer = rb_alloc(1, 1)};
    *result = (rb_result){0};
    bool read = read_lines(&in, result, whole_bytes, error);
    free(in.buffer);
    if (read)
        return true;
    rb_result_free(result);
    return rb_fail(error, "%s, line %" PRIu64 ": %s", name, in.line_number, error->text);
}

bool rb_result_read_header(FILE *file, rb_result *result, rb_error *error)
{
    reader in = {.file = file, .buffer = rb_alloc(1, 1), .header_only = true};
    *result = (rb_result){0};
    bool read = read_lines(&in, result, NULL, error);
    free(in.buffer);
    if (!read)
        rb_result_free(result);
    return read;
}
