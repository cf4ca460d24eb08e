/* Asks the kernel for an interface's priority flow control and its DSCP map. Any user may. */
#include "sysfs.h"

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REPLY_BYTES = 16 << 10
};

typedef struct {
    const char *data;
    size_t size;
} span;

/* Takes attributes off `rest` up to the next of that type, and gives its payload; else no data. */
static span next_attribute(span *rest, int type)
{
    struct nlattr header;
    while (rest->size >= sizeof header) {
        memcpy(&header, rest->data, sizeof header);
        if (header.nla_len < sizeof header || header.nla_len > rest->size)
            break;
        span payload = {rest->data + sizeof header, header.nla_len - sizeof header};
        size_t step = RB_MIN(((size_t)header.nla_len + 3) / 4 * 4, rest->size);
        *rest = (span){rest->data + step, rest->size - step};
        if ((header.nla_type & NLA_TYPE_MASK) == type)
            return payload;
    }
    return (span){0};
}

static span attribute(span within, int type)
{
    return next_attribute(&within, type);
}

/* The reply's attributes. The kernel has answered by the time that the request is sent. */
static span ask(const char *interface, struct nlmsghdr *reply)
{
    struct {
        struct nlmsghdr header;
        struct dcbmsg dcb;
        struct nlattr attribute;
        char name[IF_NAMESIZE];
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = RTM_GETDCB, .nlmsg_flags = NLM_F_REQUEST},
        {.cmd = DCB_CMD_IEEE_GET},
        {sizeof(struct nlattr) + IF_NAMESIZE, DCB_ATTR_IFNAME},
        ""};
    RB_SET(request.name, "%s", interface);
    struct sockaddr_nl kernel = {.nl_family = AF_NETLINK};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0)
        return (span){0};
    ssize_t length =
        sendto(fd, &request, sizeof request, 0, (struct sockaddr *)&kernel, sizeof kernel);
    if (length > 0)
        length = recv(fd, reply, REPLY_BYTES, MSG_DONTWAIT);
    close(fd);
    size_t head = sizeof request.header + sizeof request.dcb;
    if (length < (ssize_t)head || reply->nlmsg_type != RTM_GETDCB)
        return (span){0};
    return (span){(const char *)reply + head, (size_t)length - head};
}

rb_dcb rb_dcb_read(const char *interface)
{
    rb_dcb dcb = {0};
    memset(dcb.priority, 0xff, sizeof dcb.priority);
    if (!interface)
        return dcb;
    RB_AUTO struct nlmsghdr *reply = rb_alloc(1, REPLY_BYTES);
    span ieee = attribute(ask(interface, reply), DCB_ATTR_IEEE);
    span pfc = attribute(ieee, DCB_ATTR_IEEE_PFC), table = attribute(ieee, DCB_ATTR_IEEE_APP_TABLE);
    dcb.tells_pfc = pfc.size >= sizeof(struct ieee_pfc);
    if (dcb.tells_pfc)
        dcb.lossless = (uint8_t)pfc.data[offsetof(struct ieee_pfc, pfc_en)];
    struct dcb_app app;
    for (span entry; (entry = next_attribute(&table, DCB_ATTR_IEEE_APP)).size >= sizeof app;) {
        memcpy(&app, entry.data, sizeof app);
        if (app.selector == IEEE_8021QAZ_APP_SEL_DSCP && app.protocol < RB_DSCPS &&
            app.priority < IEEE_8021QAZ_MAX_TCS)
            dcb.priority[app.protocol] = RB_MAX(dcb.priority[app.protocol], app.priority);
    }
    return dcb;
}
