/* What happens to a port while it is in use: asynchronous events, and changes of address. */
#include "internal.h"

/* When the list is full, a flap replaces the last event, so that it is never lost. */
static void add_event(rb_open_port *port, bool flap, const char *text)
{
    for (uint32_t i = 0; i < port->event_count; i++)
        if (!strcmp(port->events[i].text, text))
            return;
    if (port->event_count == RB_MAX_EVENTS && !flap)
        return;
    port->event_count = RB_MIN(port->event_count + 1, RB_MAX_EVENTS);
    rb_event *event = &port->events[port->event_count - 1];
    *event = (rb_event){.flap = flap, .time_ms = rb_date_ms()};
    RB_SET(event->text, "%s", text);
}

static const char went_down[] = "the link went down";

static bool is_fatal(enum ibv_event_type type)
{
    return type == IBV_EVENT_CQ_ERR || type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR ||
           type == IBV_EVENT_QP_ACCESS_ERR || type == IBV_EVENT_PATH_MIG_ERR ||
           type == IBV_EVENT_SRQ_ERR || type == IBV_EVENT_DEVICE_FATAL;
}

/* A device's workers share librdmacm's context, where any of them may take another's event. */
bool rb_port_take_events(rb_open_port *port, rb_error *words)
{
    struct ibv_async_event event;
    bool fatal = false;
    for (int i = 0; i < 1000; i++) {
        bool own = !ibv_get_async_event(port->cm_id ? port->own_context : port->context, &event);
        if (!own && (!port->cm_id || ibv_get_async_event(port->context, &event)))
            break;
        const char *name = ibv_event_type_str(event.event_type);
        bool down =
            own && event.event_type == IBV_EVENT_PORT_ERR && event.element.port_num == port->number;
        ibv_ack_async_event(&event);
        if (!down && !is_fatal(event.event_type))
            continue; /* routine, or seen when the address is looked up again */
        fatal |= !down;
        add_event(port, down, down ? went_down : name);
        if (words && !strstr(words->text, name))
            rb_fail(words, "%s; asynchronous event: %s", words->text, name);
    }
    return fatal;
}

void rb_port_refresh(rb_open_port *port)
{
    rb_port_take_events(port, NULL);
    rb_address old = port->address, *now = &port->address;
    struct ibv_port_attr attr = {0};
    ibv_query_port(port->context, port->number, &attr); /* a port that cannot answer is down */
    rb_address_read(port->context, port->number, &attr, port->gid_index, now);

    char text[sizeof port->events[0].text];
    if (old.active && !now->active)
        add_event(port, true, went_down);
    if (!old.active || !now->active || !old.gid_count)
        return;
    const rb_gid *same = now->gids, *end = now->gids + now->gid_count;
    while (same < end && (same->kind != old.gids[0].kind ||
                          memcmp(same->value.raw, old.gids[0].value.raw, 16) != 0))
        same++;
    if (old.lid != now->lid)
        RB_SET(text, "its LID changed from %u to %u", old.lid, now->lid);
    else if (same == end)
        RB_SET(text, "its GID in slot %u disappeared", old.gids[0].index);
    else if (same->index != old.gids[0].index)
        RB_SET(text, "its GID moved from slot %u to slot %u", old.gids[0].index, same->index);
    else
        return;
    add_event(port, true, text);
}
