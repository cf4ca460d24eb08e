/* Reads the first record of a result file. */
#include "records.h"

#include <stdlib.h>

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

/* Appends the records of the array `key`. They grow as by RB_APPEND, for a run that resumes. */
static bool read_list(const rb_node *record, const char *key, const rb_field *fields, size_t most,
                      size_t size, void **items, size_t *count, rb_error *error)
{
    const rb_node *list = rb_node_member(record, key);
    *items = NULL;
    *count = 0;
    if (rb_node_length(list) > most)
        return rb_fail(error, "there are %zu %s, and the limit is %zu", rb_node_length(list), key,
                       most);
    for (size_t i = 0; i < rb_node_length(list); i++) {
        *items = rb_grow(*items, (*count)++, size);
        if (!rb_parse_fields(rb_node_item(list, i), fields, (char *)*items + i * size, error))
            return rb_fail(error, "%s[%zu]: %s", key, i, error->text);
    }
    return true;
}

static bool read_lists(const rb_node *record, rb_result *result, rb_error *error)
{
    void *items;
    size_t count;
    bool read = read_list(record, "settings", rb_setting_fields, RB_MOST_SETTINGS,
                          sizeof(rb_setting), &items, &result->setting_count, error);
    result->settings = items;
    if (!read)
        return false;
    read = read_list(record, "steps", rb_step_fields, RB_MOST_STEPS, sizeof(rb_step), &items,
                     &count, error);
    result->steps = items;
    result->step_count = (uint32_t)count;
    if (!read)
        return false;
    uint32_t ranks;
    items = NULL;
    read = rb_parse_fields(record, rb_rank_fields, &ranks, error) &&
           read_list(record, "endpoints", rb_endpoint_fields, RB_MOST_ENDPOINTS,
                     sizeof(rb_endpoint), &items, &count, error) &&
           rb_cluster_from_endpoints(&result->cluster, items, (uint32_t)count, ranks, error);
    free(items);
    return read;
}

bool rb_read_header(const rb_node *record, rb_result *result, rb_error *error)
{
    if (!check_format(record, error) || !rb_parse_fields(record, rb_run_fields, result, error) ||
        !read_lists(record, result, error))
        return false;
    for (size_t i = 0; i < RB_INPUTS; i++) {
        const rb_node *input = rb_node_member(rb_node_member(record, "inputs"), rb_input_names[i]);
        if (input && !rb_parse_fields(input, rb_input_fields, &result->inputs[i], error))
            return rb_fail(error, "input %s: %s", rb_input_names[i], error->text);
    }
    return true;
}
