/* GPU memory, which the stand-ins in tests/gpu make: whose it is, and the path that it adds. */
#include "simnic.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool gpu_memory_of_file(int fd, struct gpu_memory *memory)
{
    static const char prefix[] = "/memfd:gpu ";
    char path[32], name[128] = "", *rest = name + strlen(prefix);
    struct stat status;

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (readlink(path, name, sizeof(name) - 1) < 0 || strncmp(name, prefix, strlen(prefix)) != 0 ||
        fstat(fd, &status) != 0)
        return false;
    const char *pci = strsep(&rest, " ");
    for (int i = 0; i < fabric->gpu_count; i++) {
        if (strcmp(fabric->gpus[i].host, self.host) != 0 || strcmp(fabric->gpus[i].pci, pci) != 0)
            continue;
        *memory = (struct gpu_memory){i, fd, strtoull(rest, NULL, 16), (uint64_t)status.st_size};
        return true;
    }
    return false;
}

bool gpu_memory_at(const void *address, struct gpu_memory *memory)
{
    DIR *files = fabric->gpu_count ? opendir("/proc/self/fd") : NULL;
    bool found = false;

    if (!files)
        return false;
    for (const struct dirent *entry; !found && (entry = readdir(files));)
        found = gpu_memory_of_file((int)strtol(entry->d_name, NULL, 10), memory) &&
                (uintptr_t)address - memory->base < memory->size;
    closedir(files);
    return found;
}

static void cross_gpu(struct path *path, int port, uint32_t key, bool out)
{
    const struct shared_mr *mr = &fabric->mrs[slot_of(key)];

    if (mr->key != key || !mr->gpu || path->gpus[out] || path->to < 0)
        return;
    const struct gpu *gpu = &fabric->gpus[mr->gpu - 1];
    path->gpus[out] = true;
    path_cross(path, gpu->lanes + out);
    if (!gpu->pcie_switch || gpu->pcie_switch != fabric->ports[port].pcie_switch)
        path_cross(path, gpu->far_lanes + out);
}

/* Of the buffer that a send will fill, or 0 if none is posted. */
static uint32_t next_receive_key(const struct qp *qp, const struct message *message)
{
    uint32_t qpn = message->ah ? message->qpn : qp->attr.dest_qp_num;
    const struct shared_rq *rq = &fabric->rqs[slot_of(fabric->qps[slot_of(qpn)].rq)];
    uint64_t head = rq->head;

    return head == rq->tail ? 0 : fabric->arena[rq->ring + (head & rq->mask)].lkey;
}

/* An address that has once carried a GPU's memory crosses that GPU's link from then on. */
void gpu_route(struct qp *qp, const struct message *message)
{
    struct address *address = (struct address *)address_of(qp, message);
    bool sends = message->opcode == IBV_WR_SEND || message->opcode == IBV_WR_SEND_WITH_IMM;
    uint32_t remote = sends ? next_receive_key(qp, message) : message->rkey;

    if (!message->length)
        return;
    cross_gpu(&address->out, address->out.from, message->lkey, true);
    cross_gpu(&address->back, address->out.from, message->lkey, false);
    cross_gpu(&address->out, address->out.to, remote, false);
    cross_gpu(&address->back, address->out.to, remote, true);
}

/* Of libmlx5, which simrun makes a link to this library. */
EXPORT int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *path, size_t size)
{
    const struct port *port = context_of(context)->port;

    if (!port->data_direct)
        return ENODEV;
    snprintf(path, size, "/devices/" DATA_DIRECT_NAME, port->unit);
    return 0;
}

EXPORT struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                           uint64_t iova, int fd, int access, int mlx5_access)
{
    if (mlx5_access != 1 || !context_of(pd->context)->port->data_direct)
        return fail_with(EINVAL);
    return ibv_reg_dmabuf_mr(pd, offset, length, iova, fd, access);
}
