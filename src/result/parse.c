/* Builds a tree from the values that YAJL finds in a line, and reads typed fields from the tree. */
#include "parse.h"

#include <yajl/yajl_parse.h>

#define MAX_DEPTH 2048 /* freeing a tree recurses */

typedef enum {
    NULL_VALUE,
    FLAG,
    NUMBER,
    TEXT,
    ARRAY,
    OBJECT
} node_type;

/*
 * A large result holds tens of millions of numbers, too many for a node each. So the numbers and
 * nulls with which an array begins go to `numbers`, and only what follows them to `children`.
 */
struct rb_node {
    node_type type;
    char *key, *text;
    double number, *numbers;
    rb_node *children; /* an object's are sorted by key */
    size_t number_count, child_count;
};

typedef struct {
    rb_node *open[MAX_DEPTH + 1]; /* the unfinished arrays and objects; [0] receives the root */
    size_t depth, arrays;         /* open now; opened so far */
    const char *refusal;          /* why a callback stopped the parser */
} builder;

/* An object's member already has its node, which was added when its key was read. */
static rb_node *add_node(builder *tree, node_type type, double number)
{
    rb_node *node = tree->open[tree->depth];
    if (tree->depth && node->type == ARRAY)
        node = RB_APPEND(node->children, node->child_count);
    else if (tree->depth)
        node = &node->children[node->child_count - 1];
    node->type = type;
    node->number = number;
    return node;
}

RB_INLINE int add_number(builder *tree, double number)
{
    rb_node *array = tree->open[tree->depth];
    if (array->type == ARRAY && !array->child_count)
        *RB_APPEND(array->numbers, array->number_count) = number;
    else
        add_node(tree, isnan(number) ? NULL_VALUE : NUMBER, number);
    return true;
}

static int on_null(void *tree)
{
    return add_number(tree, NAN);
}

/*
 * Reads a plain decimal of up to 15 digits, and returns its end; or NULL. strtod would take more
 * time than the rest of the reader. Those digits and their power of ten are exact in a double, so
 * one division rounds just as strtod does.
 */
RB_INLINE const char *read_decimal(const char *text, double *number)
{
    static const double tens[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    const char *at = text, *point;
    uint64_t digits = 0;
    for (; (unsigned)(*at - '0') <= 9; at++)
        digits = digits * 10 + (unsigned)(*at - '0');
    if (at == text || (*text == '0' && at > text + 1))
        return NULL;
    point = at;
    if (*at == '.')
        while ((unsigned)(*++at - '0') <= 9)
            digits = digits * 10 + (unsigned)(*at - '0');
    if (at == point + 1 || (size_t)(at - text) > RB_COUNT(tens))
        return NULL;
    *number =
        at == point ? (double)(int64_t)digits : (double)(int64_t)digits / tens[at - point - 1];
    return at;
}

static int on_number(void *tree, const char *text, size_t length)
{
    double number;
    return add_number(tree,
                      read_decimal(text, &number) == text + length ? number : strtod(text, NULL));
}

static int on_flag(void *tree, int flag)
{
    add_node(tree, FLAG, flag);
    return true;
}

static int copy_text(builder *tree, char **copy, const unsigned char *text, size_t length)
{
    *copy = memcpy(rb_alloc(length + 1, 1), text, length);
    tree->refusal = "a string holds a NUL";
    return strlen(*copy) == length;
}

static int on_text(void *tree, const unsigned char *text, size_t length)
{
    return copy_text(tree, &add_node(tree, TEXT, 0)->text, text, length);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    builder *tree = context;
    rb_node *object = tree->open[tree->depth];
    return copy_text(tree, &RB_APPEND(object->children, object->child_count)->key, text, length);
}

static int open_node(builder *tree, node_type type)
{
    tree->refusal = "it is nested too deeply";
    if (tree->depth == MAX_DEPTH)
        return false;
    rb_node *node = add_node(tree, type, 0);
    tree->open[++tree->depth] = node;
    return true;
}

static int on_object(void *tree)
{
    return open_node(tree, OBJECT);
}

static int on_array(void *tree)
{
    ((builder *)tree)->arrays++;
    return open_node(tree, ARRAY);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const rb_node *)a)->key, ((const rb_node *)b)->key);
}

static int on_end(void *context)
{
    builder *tree = context;
    rb_node *node = tree->open[tree->depth--];
    if (node->type == ARRAY || !node->child_count)
        return true;
    qsort(node->children, node->child_count, sizeof *node->children, by_key);
    tree->refusal = "duplicate object key";
    for (size_t i = 1; i < node->child_count; i++)
        if (!by_key(&node->children[i - 1], &node->children[i]))
            return false;
    return true;
}

/*
 * Nearly all of a large result is columns of plain decimals, on which YAJL would spend most of a
 * report's time. So this takes those that begin an array, but for its last item.
 */
static const char *take_column(rb_node *array, const char *at)
{
    double number, next;
    const char *end = read_decimal(at, &number);
    for (const char *after; end && *end == ',' && (after = read_decimal(end + 1, &next));
         end = after) {
        *RB_APPEND(array->numbers, array->number_count) = number;
        number = next;
        at = end + 1;
    }
    return at;
}

/*
 * Gives YAJL the line up to each bracket. After one that is within a string it gets all the rest,
 * since it reads an unfinished string again for each piece.
 */
static yajl_status parse(yajl_handle yajl, builder *tree, const char *at, const char *end)
{
    for (bool opened = true; at < end;) {
        const char *bracket = opened ? memchr(at, '[', (size_t)(end - at)) : NULL,
                   *next = bracket ? bracket + 1 : end;
        size_t arrays = tree->arrays;
        yajl_status status = yajl_parse(yajl, (const unsigned char *)at, (size_t)(next - at));
        if (status != yajl_status_ok)
            return status;
        opened = bracket && tree->arrays > arrays;
        at = opened ? take_column(tree->open[tree->depth], next) : next;
    }
    return yajl_complete_parse(yajl);
}

rb_node *rb_parse_line(const char *line, size_t length, rb_error *error)
{
    static const yajl_callbacks callbacks = {on_null,   on_flag,  NULL,      NULL,
                                             on_number, on_text,  on_object, on_key,
                                             on_end,    on_array, on_end};
    rb_node *root = rb_alloc(1, sizeof *root);
    builder tree = {.open = {root}};
    yajl_handle yajl = yajl_alloc(&callbacks, NULL, &tree);
    yajl_status status = parse(yajl, &tree, line, line + length);
    if (status != yajl_status_ok) {
        /* Not the verbose message, which quotes the file's bytes: they could upset a terminal. */
        unsigned char *message = yajl_get_error(yajl, false, NULL, 0);
        const char *cause = status == yajl_status_error ? (char *)message : tree.refusal;
        rb_fail(error, "not a JSON object: %.*s", (int)strcspn(cause, "\n"), cause);
        yajl_free_error(yajl, message);
    }
    yajl_free(yajl);
    if (status == yajl_status_ok && (root->type == OBJECT || rb_fail(error, "not a JSON object")))
        return root;
    rb_node_free(root);
    return NULL;
}

static void free_contents(rb_node *node)
{
    RB_EACH (rb_node, child, node->children, node->child_count)
        free_contents(child);
    free(node->children);
    free(node->numbers);
    free(node->key);
    free(node->text);
}

void rb_node_free(rb_node *root)
{
    free_contents(root);
    free(root);
}

const rb_node *rb_node_member(const rb_node *object, const char *key)
{
    if (!object || object->type != OBJECT || !object->child_count)
        return NULL;
    const rb_node *member = bsearch(&(rb_node){.key = (char *)key}, object->children,
                                    object->child_count, sizeof *member, by_key);
    return member && member->type != NULL_VALUE ? member : NULL;
}

const rb_node *rb_node_item(const rb_node *array, size_t index)
{
    bool has_node = index < rb_node_length(array) && index >= array->number_count;
    return has_node ? &array->children[index - array->number_count] : NULL;
}

size_t rb_node_length(const rb_node *array)
{
    return array && array->type == ARRAY ? array->number_count + array->child_count : 0;
}

const char *rb_node_text(const rb_node *node)
{
    return node ? node->text : NULL;
}

/* Counts too large for a double, and GUIDs, are written as text. */
static bool read_integer(const rb_field *field, const rb_node *node, uint64_t *value)
{
    uint64_t most = field->size == sizeof(uint64_t) ? UINT64_MAX
                    : field->type == RB_FIELD_INDEX ? INT32_MAX
                                                    : UINT32_MAX;
    if (field->type == RB_FIELD_NAME)
        return node->text && (*value = rb_name_index(field->names, node->text)) != RB_NONE;
    if (node->text)
        return rb_parse_count(node->text, value) && *value <= most;
    if (node->type != NUMBER || node->number < 0 ||
        node->number > (double)RB_MIN(most, RB_EXACT_COUNT))
        return false;
    *value = (uint64_t)node->number;
    return (double)*value == node->number;
}

/* `node` is NULL where the field is absent. */
static bool set_field(const rb_field *field, const rb_node *node, void *member)
{
    const char *text = node ? node->text : "";
    double number = node ? node->number : 0;
    uint64_t integer = field->type == RB_FIELD_INDEX ? RB_NONE : 0;
    switch (field->type) {
    case RB_FIELD_CHARS:
        if (!text || strlen(text) >= field->size)
            return false;
        strncpy(member, text, field->size);
        return true;
    case RB_FIELD_STRING:
        if (text)
            *(char **)member = rb_strdup(text);
        return text != NULL;
    case RB_FIELD_FLAG:
        *(bool *)member = number != 0;
        return !node || node->type == FLAG;
    case RB_FIELD_FLOAT:
        if (number < 0 || number > 1e9)
            return false;
        *(float *)member = (float)number;
        return !node || node->type == NUMBER;
    default:
        if (node && !read_integer(field, node, &integer))
            return false;
        if (field->size == sizeof(uint64_t))
            *(uint64_t *)member = integer;
        else
            *(uint32_t *)member = (uint32_t)integer;
        return true;
    }
}

bool rb_parse_fields(const rb_node *object, const rb_field *fields, void *record, rb_error *error)
{
    for (const rb_field *field = fields; field->name; field++) {
        const rb_node *node = rb_node_member(object, field->name);
        if (!node && field->required)
            return rb_fail(error, "'%s' is missing", field->name);
        if (!set_field(field, node, (char *)record + field->offset))
            return rb_fail(error, "'%s' has a value that it cannot take", field->name);
    }
    return true;
}

bool rb_parse_records(const rb_node *object, const char *key, const rb_field *fields, size_t size,
                      size_t most, rb_records *list, rb_error *error)
{
    const rb_node *array = rb_node_member(object, key);
    size_t length = rb_node_length(array);
    if (length > most)
        return rb_fail(error, "there are %zu %s, and the limit is %zu", length, key, most);
    for (size_t i = 0; i < length; i++) {
        list->items = rb_grow(list->items, list->count++, size);
        if (!rb_parse_fields(rb_node_item(array, i), fields, (char *)list->items + i * size, error))
            return rb_fail(error, "%s[%zu]: %s", key, i, error->text);
    }
    return true;
}

bool rb_parse_column(const rb_node *object, const char *key, rb_column *column, rb_error *error)
{
    static const double absent = NAN;
    const rb_node *node = rb_node_member(object, key);
    if (!node || node->type == NUMBER)
        *column = (rb_column){node ? &node->number : &absent, 1, false};
    else if (node->type == ARRAY && !node->child_count)
        *column = (rb_column){node->numbers, node->number_count, true};
    else
        return rb_fail(error, "'%s' must hold numbers", key);
    return true;
}
