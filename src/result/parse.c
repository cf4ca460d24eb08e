#include "parse.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

bool rb_parse_line(rb_parser *parser, const char *line, size_t length, rb_error *error)
{
    json_error_t cause;
    json_decref(parser->root);
    rb_lift_numbers(&parser->lifted, line, length);
    parser->root = json_loadb(parser->lifted.text, parser->lifted.length,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &cause);
    if (json_is_object(parser->root))
        return true;
    /* What follows "near" is the file's own bytes, which are not for a terminal. */
    int shown = parser->root ? 0 : (int)strlen(cause.text);
    const char *near = parser->root ? NULL : strstr(cause.text, " near ");
    return rb_fail(error, "not a JSON object%s%.*s", shown ? ": " : "",
                   near ? (int)(near - cause.text) : shown, cause.text);
}

void rb_parser_free(rb_parser *parser)
{
    json_decref(parser->root);
    rb_lifted_free(&parser->lifted);
}

const rb_node *rb_node_member(const rb_node *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_null(member) ? NULL : member;
}

const rb_node *rb_node_item(const rb_node *array, size_t index)
{
    return json_array_get(array, index);
}

size_t rb_node_length(const rb_node *array)
{
    return json_array_size(array);
}

const char *rb_node_text(const rb_node *node)
{
    return json_string_value(node);
}

static bool read_integer(const json_t *node, uint64_t most, uint64_t *value)
{
    if (json_is_string(node))
        return rb_parse_count(json_string_value(node), value) && *value <= most;
    double number = json_number_value(node);
    if (!json_is_number(node) || number < 0 || number > (double)RB_MIN(most, RB_EXACT_COUNT))
        return false;
    *value = (uint64_t)number;
    return (double)*value == number;
}

static bool set_integer(const rb_field *field, const json_t *node, void *member)
{
    bool wide = field->size == sizeof(uint64_t), index = field->type == RB_FIELD_INDEX;
    uint64_t value = index ? RB_NONE : 0;
    if (node && field->type == RB_FIELD_NAME) {
        value = json_is_string(node) ? rb_name_index(field->names, rb_node_text(node)) : RB_NONE;
        if (value == RB_NONE)
            return false;
    } else if (node && !read_integer(node,
                                     wide    ? UINT64_MAX
                                     : index ? INT32_MAX
                                             : UINT32_MAX,
                                     &value)) {
        return false;
    }
    if (wide)
        *(uint64_t *)member = value;
    else
        *(uint32_t *)member = (uint32_t)value;
    return true;
}

/* `node` is NULL where the field is absent. */
static bool set_field(const rb_field *field, const json_t *node, void *member)
{
    const char *text = node ? json_string_value(node) : "";
    double number = json_number_value(node);
    switch (field->type) {
    case RB_FIELD_CHARS:
        if (!text || strlen(text) >= field->size)
            return false;
        memset(member, 0, field->size);
        memcpy(member, text, strlen(text) + 1);
        return true;
    case RB_FIELD_STRING:
        if (text)
            *(char **)member = rb_strdup(text);
        return text != NULL;
    case RB_FIELD_FLAG:
        *(bool *)member = json_is_true(node);
        return !node || json_is_boolean(node);
    case RB_FIELD_FLOAT:
        if (number < 0 || number > 1e9)
            return false;
        *(float *)member = (float)number;
        return !node || json_is_number(node);
    default:
        return set_integer(field, node, member);
    }
}

bool rb_parse_fields(const rb_node *object, const rb_field *fields, void *record, rb_error *error)
{
    for (const rb_field *field = fields; field->name; field++) {
        const json_t *node = rb_node_member(object, field->name);
        if (!node && field->required)
            return rb_fail(error, "'%s' is missing", field->name);
        if (!set_field(field, node, (char *)record + field->offset))
            return rb_fail(error, "'%s' has a value that it cannot take", field->name);
    }
    return true;
}

bool rb_parse_column(const rb_parser *parser, const rb_node *object, const char *key,
                     rb_column *column, rb_error *error)
{
    static const double none[1];
    const json_t *node = rb_node_member(object, key);
    *column = (rb_column){.single = json_is_number(node) ? json_number_value(node) : NAN};
    if (!node || json_is_number(node))
        return true;
    if (json_is_array(node) && !json_array_size(node)) {
        column->values = none;
        return true;
    }
    /* Every array that holds only numbers has been lifted, so these two are the lifter's. */
    const json_t *start = json_array_get(node, 0), *count = json_array_get(node, 1);
    if (json_array_size(node) != 2 || !json_is_number(start) || !json_is_number(count))
        return rb_fail(error, "'%s' must hold numbers", key);
    column->values = parser->lifted.numbers + (size_t)json_number_value(start);
    column->count = (size_t)json_number_value(count);
    return true;
}
