/* Asynchronous events: a queue for each context, counted by its async_fd. */
#include "simnic.h"

#include <sys/eventfd.h>

void event_raise(struct context *context, enum ibv_event_type type, void *element)
{
    struct ibv_async_event event = {.event_type = type};

    if (element)
        event.element.qp = element;
    else
        event.element.port_num = 1;
    if (context->event_count < MAX_EVENTS && eventfd_write(context->verbs.context.async_fd, 1) == 0)
        context->events[context->event_count++] = event;
}

static void remove_event(struct context *context, int index)
{
    context->event_count--;
    memmove(&context->events[index], &context->events[index + 1],
            (size_t)(context->event_count - index) * sizeof(context->events[0]));
}

/* As in the kernel, an object's unread events go with it. */
void event_forget(struct context *context, const void *element)
{
    eventfd_t one;

    for (int i = context->event_count - 1; i >= 0; i--)
        if (context->events[i].element.qp == element &&
            eventfd_read(context->verbs.context.async_fd, &one) == 0)
            remove_event(context, i);
}

EXPORT int ibv_get_async_event(struct ibv_context *verbs, struct ibv_async_event *event)
{
    eventfd_t one;

    if (eventfd_read(verbs->async_fd, &one) != 0)
        return -1;
    CONTROL_CALL(verbs);
    *event = context_of(verbs)->events[0];
    remove_event(context_of(verbs), 0);
    return 0;
}

EXPORT void ibv_ack_async_event(struct ibv_async_event *event)
{
    /* Nothing waits for it, but the real one would touch a lock that these objects lack. */
    (void)event;
}
