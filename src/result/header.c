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
    read = read_list(record, "endpoints", rb_endpoint_fields, RB_MOST_ENDPOINTS,
                     sizeof(rb_endpoint), &items, &count, error);
    result->endpoints = items;
    result->endpoint_count = (uint32_t)count;
    return read;
}

/* Returns the field that is wrong, or NULL. */
static const char *endpoint_fault(const rb_result *result, uint32_t index)
{
    const rb_endpoint *endpoint = &result->endpoints[index];
    if (endpoint->rank != (index < result->rank_count ? (int32_t)index : -1))
        return "rank";
    if (endpoint->host_index >= result->endpoint_count)
        return "host_index";
    if (endpoint->machine >= result->endpoint_count)
        return "machine";
    if (endpoint->speaker > index ||
        result->endpoints[endpoint->speaker].speaker != endpoint->speaker)
        return "speaker";
    return endpoint->rail < RB_MOST_RAILS ? NULL : "rail";
}

/* Whether the member at `offset`, known to be below the number of endpoints, skips no number. */
static bool is_dense(const rb_result *result, size_t offset)
{
    const rb_field field = {.offset = offset, .size = sizeof(uint32_t)};
    bool *seen = rb_alloc(result->endpoint_count, sizeof *seen);
    uint64_t distinct = 0, highest = 0;
    for (uint32_t i = 0; i < result->endpoint_count; i++) {
        uint64_t value = rb_field_integer(&field, &result->endpoints[i]);
        distinct += !seen[value];
        seen[value] = true;
        highest = RB_MAX(highest, value);
    }
    free(seen);
    return distinct == highest + 1;
}

static bool check_endpoints(const rb_result *result, rb_error *error)
{
    if (!result->rank_count || result->rank_count > result->endpoint_count)
        return rb_fail(error, "there are %u ranks on %u endpoints", result->rank_count,
                       result->endpoint_count);
    for (uint32_t i = 0; i < result->endpoint_count; i++) {
        const char *field = endpoint_fault(result, i);
        if (field)
            return rb_fail(error, "endpoints[%u]: '%s' is out of range", i, field);
    }
    if (!is_dense(result, offsetof(rb_endpoint, host_index)))
        return rb_fail(error, "the endpoints' 'host_index' skips a number");
    return is_dense(result, offsetof(rb_endpoint, machine)) ||
           rb_fail(error, "the endpoints' 'machine' skips a number");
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
    return check_endpoints(result, error);
}
