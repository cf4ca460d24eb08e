/* The first few of many names, for a message. */
#include "rdmabench/core.h"

static const size_t MOST_LISTED = 8;

void rb_listing_add(rb_listing *list, const char *name)
{
    if (list->count++ < MOST_LISTED)
        rb_text_add(&list->names, "%s%s", list->count > 1 ? ", " : "", name);
}

void rb_listing_end(rb_listing *list, rb_text *text)
{
    rb_text_add(text, "%s", list->count ? list->names.data : "");
    if (list->count > MOST_LISTED)
        rb_text_add(text, " and %zu more", list->count - MOST_LISTED);
    free(rb_text_take(&list->names));
}
