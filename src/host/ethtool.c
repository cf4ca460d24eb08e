/* A network interface's statistics, as `ethtool -S` has them. */
#include "sysfs.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel writes all that it has, which is more if queues were added since it was asked. */
static const size_t ROOM_TO_GROW = 16384;

static bool ask(int fd, const char *interface, void *command)
{
    struct ifreq request = {.ifr_data = command};
    RB_SET(request.ifr_name, "%s", interface);
    return !ioctl(fd, SIOCETHTOOL, &request);
}

static uint32_t count_statistics(int fd, const char *interface)
{
    RB_AUTO struct ethtool_sset_info *sets = rb_alloc(1, sizeof *sets + sizeof *sets->data);
    sets->cmd = ETHTOOL_GSSET_INFO;
    sets->sset_mask = UINT64_C(1) << ETH_SS_STATS;
    return ask(fd, interface, sets) && sets->sset_mask ? sets->data[0] : 0;
}

static void visit_statistics(int fd, const char *interface, uint32_t count, rb_statistic_fn *visit,
                             void *context)
{
    size_t room = count + ROOM_TO_GROW;
    RB_AUTO struct ethtool_gstrings *names = rb_alloc(1, sizeof *names + room * ETH_GSTRING_LEN);
    RB_AUTO struct ethtool_stats *values = rb_alloc(1, sizeof *values + room * sizeof(uint64_t));
    *names = (struct ethtool_gstrings){
        .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS, .len = count};
    *values = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS, .n_stats = count};
    if (!ask(fd, interface, names) || !ask(fd, interface, values) || names->len != values->n_stats)
        return;
    for (size_t i = 0; i < names->len; i++) {
        rb_label name = rb_label_of("%.*s", ETH_GSTRING_LEN, names->data + i * ETH_GSTRING_LEN);
        visit(interface, name.text, values->data[i], context);
    }
}

void rb_ethtool_statistics(const char *interface, rb_statistic_fn *visit, void *context)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    uint32_t count = count_statistics(fd, interface);
    if (count)
        visit_statistics(fd, interface, count, visit, context);
    close(fd);
}
