#include "rdmabench/fabric.h"

rb_label rb_endpoint_label(const rb_endpoint *endpoint)
{
    rb_label label;
    RB_SET(label.text, "%s %s port %u", endpoint->host, endpoint->port.device,
           endpoint->port.number);
    return label;
}
