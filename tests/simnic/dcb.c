/* Answers DCB's netlink requests in the kernel's place, for the simulated network interfaces. */
#include "simnic.h"

#include <dlfcn.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

struct request {
    struct nlmsghdr header;
    struct dcbmsg dcb;
    struct nlattr attribute;
    char name[16];
};

struct reply {
    struct nlmsghdr header;
    char data[2048];
};

/* Returns where it put the bytes. */
static char *append(struct reply *reply, const void *bytes, size_t size)
{
    char *at = (char *)reply + reply->header.nlmsg_len;

    memcpy(at, bytes, size);
    reply->header.nlmsg_len += (uint32_t)NLMSG_ALIGN(size);
    return at;
}

static char *add(struct reply *reply, uint16_t type, const void *payload, size_t size)
{
    struct nlattr header = {(uint16_t)(sizeof(header) + size), type};
    char *at = append(reply, &header, sizeof(header));

    append(reply, payload, size);
    return at;
}

/* Makes an attribute hold all that was added after it. */
static void close_nest(const struct reply *reply, char *nest)
{
    uint16_t length = (uint16_t)((const char *)reply + reply->header.nlmsg_len - nest);

    memcpy(nest, &length, sizeof(length));
}

static void describe_port(struct reply *reply, const struct port *port,
                          const struct request *request)
{
    struct ieee_ets ets = {.ets_cap = 8};
    struct ieee_pfc pfc = {.pfc_cap = 8, .pfc_en = (uint8_t)port->pfc};
    struct dcb_app by_port = {IEEE_8021QAZ_APP_SEL_STREAM, 4, 22};

    append(reply, &request->dcb, sizeof(request->dcb));
    add(reply, DCB_ATTR_IFNAME, request->name, strlen(request->name) + 1);
    char *ieee = add(reply, DCB_ATTR_IEEE, "", 0);
    add(reply, DCB_ATTR_IEEE_ETS, &ets, sizeof(ets));
    add(reply, DCB_ATTR_IEEE_PFC, &pfc, sizeof(pfc));
    char *table = add(reply, DCB_ATTR_IEEE_APP_TABLE, "", 0);
    add(reply, DCB_ATTR_IEEE_APP, &by_port, sizeof(by_port)); /* a reader must pass over it */
    for (int dscp = DSCPS - 1; dscp >= 0; dscp--) {
        struct dcb_app app = {IEEE_8021QAZ_APP_SEL_DSCP, (uint8_t)port->priorities[dscp],
                              (uint16_t)dscp};

        if (port->priorities[dscp] >= 0)
            add(reply, DCB_ATTR_IEEE_APP, &app, sizeof(app));
    }
    close_nest(reply, table);
    close_nest(reply, ieee);
}

const struct port *port_of_netdev(const char *netdev)
{
    char name[32];

    for (const struct port *port = fabric->ports; port < fabric->ports + fabric->port_count;
         port++) {
        snprintf(name, sizeof(name), NETDEV_NAME, port->unit, 0);
        if (strcmp(port->host, self.host) == 0 && strcmp(name, netdev) == 0)
            return port;
    }
    return NULL;
}

/* The program's socket becomes one on which the reply waits. */
static bool answer(int fd, const struct request *request)
{
    struct reply reply = {.header = {.nlmsg_len = sizeof(reply.header),
                                     .nlmsg_type = RTM_GETDCB,
                                     .nlmsg_seq = request->header.nlmsg_seq}};
    const struct port *port = port_of_netdev(request->name);
    int ends[2];

    if (port && port->pfc >= 0 && request->dcb.cmd == DCB_CMD_IEEE_GET &&
        request->attribute.nla_type == DCB_ATTR_IFNAME &&
        request->header.nlmsg_flags & NLM_F_REQUEST) {
        describe_port(&reply, port, request);
    } else {
        struct nlmsgerr error = {port ? -EOPNOTSUPP : -ENODEV, request->header};

        reply.header.nlmsg_type = NLMSG_ERROR;
        append(&reply, &error, sizeof(error));
    }
    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    bool sent = write(ends[0], &reply, reply.header.nlmsg_len) > 0 && dup2(ends[1], fd) == fd;
    close(ends[0]);
    close(ends[1]);
    return sent;
}

EXPORT ssize_t sendto(int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
                      socklen_t to_size)
{
    static _Atomic(__typeof__(sendto) *) next;
    const struct sockaddr *address = to.__sockaddr__;
    struct request request = {0};

    if (fabric && address && address->sa_family == AF_NETLINK)
        memcpy(&request, data, size < sizeof(request) ? size : sizeof(request) - 1);
    if (request.header.nlmsg_type == RTM_GETDCB)
        return answer(fd, &request) ? (ssize_t)size : -1;
    if (!next)
        next = (__typeof__(sendto) *)dlsym(RTLD_NEXT, "sendto");
    return next(fd, data, size, flags, to, to_size);
}
