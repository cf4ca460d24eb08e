/* UDP datagrams that expire at a router, which then names itself. This needs no privilege. */
#include "rdmabench/host.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/errqueue.h>
#include <net/if.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <unistd.h>

enum {
    ROCE_PORT = 4791,
    TRACEROUTE_PORT = 33434,
    LARGEST_PROBE = 4096
};

/* GIDs spell an IPv4 address as ::ffff:192.0.2.1. */
static bool to_address(const char *gid, uint32_t port, struct sockaddr_in *address)
{
    struct in6_addr mapped = {0};
    bool good = inet_pton(AF_INET6, gid, &mapped) == 1 && IN6_IS_ADDR_V4MAPPED(&mapped);
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    memcpy(&address->sin_addr, &mapped.s6_addr[12], sizeof address->sin_addr);
    return good;
}

static uint32_t interface_with(struct in_addr address)
{
    struct ifaddrs *all = NULL;
    uint32_t index = 0;
    for (const struct ifaddrs *own = getifaddrs(&all) ? NULL : all; own && !index;
         own = own->ifa_next)
        if (own->ifa_addr && own->ifa_addr->sa_family == AF_INET &&
            ((const struct sockaddr_in *)own->ifa_addr)->sin_addr.s_addr == address.s_addr)
            index = if_nametoindex(own->ifa_name);
    freeifaddrs(all);
    return index;
}

static bool set_option(int fd, int name, uint32_t value)
{
    return !setsockopt(fd, IPPROTO_IP, name, &value, sizeof value);
}

int rb_ttl_probe_open(const rb_ttl_probe *probe)
{
    struct sockaddr_in from, to;
    if (!to_address(probe->from, probe->udp_port, &from) ||
        !to_address(probe->to, probe->udp_port ? ROCE_PORT : TRACEROUTE_PORT, &to))
        return -1;
    /* It must leave by the port under test, and never by the host's default route. */
    uint32_t interface = interface_with(from.sin_addr);
    int fd = interface ? socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (fd < 0)
        return -1;
    const char *name = if_indextoname(interface, (char[IF_NAMESIZE]){0});
    bool bound =
        name && !setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, name, (socklen_t)strlen(name));
    /* Before Linux 5.7 only root may bind to a device. */
    if ((bound || set_option(fd, IP_UNICAST_IF, htonl(interface))) &&
        set_option(fd, IP_RECVERR, 1) && set_option(fd, IP_TTL, probe->ttl) &&
        set_option(fd, IP_TOS, probe->traffic_class) &&
        !bind(fd, (struct sockaddr *)&from, sizeof from) &&
        !connect(fd, (struct sockaddr *)&to, sizeof to))
        return fd;
    close(fd);
    return -1;
}

static void take_answers(int fd, rb_ttl_answer *answer)
{
    for (;;) {
        _Alignas(struct cmsghdr) char control[256];
        struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
        if (recvmsg(fd, &message, MSG_ERRQUEUE) < 0)
            return;
        const struct cmsghdr *part = CMSG_FIRSTHDR(&message);
        if (!part || part->cmsg_type != IP_RECVERR)
            continue;
        const struct sock_extended_err *why = (const void *)CMSG_DATA(part);
        const struct sockaddr_in *sender = (const void *)(why + 1);
        if (why->ee_origin != SO_EE_ORIGIN_ICMP)
            continue;
        answer->arrived |= why->ee_type == ICMP_DEST_UNREACH && why->ee_code == ICMP_PORT_UNREACH;
        if (why->ee_type != ICMP_TIME_EXCEEDED)
            continue;
        inet_ntop(AF_INET, &sender->sin_addr, answer->router.text, sizeof answer->router.text);
        answer->answered++;
    }
}

double rb_ttl_probe_send(int fd, uint32_t count, uint32_t bytes, double wait_s,
                         rb_ttl_answer *answer)
{
    static const char zeros[LARGEST_PROBE];
    double start_s = rb_now_s(), last_s = start_s;
    uint32_t wanted = answer->answered + count;
    /* An answer to an earlier probe makes one call fail, which then has sent nothing. */
    for (uint32_t sent = 0, calls = 0; sent < count && calls < 3 * count; calls++) {
        bool left = send(fd, zeros, RB_MIN(bytes, sizeof zeros), 0) >= 0;
        sent += left;
        answer->probes += left;
    }
    while (answer->answered < wanted && !answer->arrived && rb_now_s() < last_s + wait_s) {
        uint32_t before = answer->answered;
        poll(&(struct pollfd){.fd = fd}, 1, 5);
        take_answers(fd, answer);
        last_s = answer->answered > before ? rb_now_s() : last_s;
    }
    return last_s - start_s;
}
