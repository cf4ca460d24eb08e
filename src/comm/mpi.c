/* The only file that knows MPI. It uses no collective, since one lost rank would hang them all. */
#include "rdmabench/comm.h"

#include "rdmabench/host.h"

#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef struct parcel {
    struct parcel *next;
    MPI_Request request;
    char data[];
} parcel;

struct rb_comm {
    int rank, size;
    parcel *oldest, *newest; /* sends that have not completed */
    void *inbox;
    size_t inbox_bytes;
    double active_at; /* when something last came or went */
    double longest_nap_s;
    int bell;
    uint64_t bell_name;
    bool all_ring, heard_bell;
};

rb_comm *rb_comm_start(void)
{
    rb_comm *comm = rb_alloc(1, sizeof *comm);
    /* Over TCP, MPI keeps a socket open for every rank that this one has met. */
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){RB_MAX(files.rlim_cur, RB_MIN(files.rlim_max, 65536)),
                                   files.rlim_max});
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &comm->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm->size);
    comm->bell = -1;
    comm->longest_nap_s = 0.05; /* until it is known how many ranks share a core */
    comm->active_at = rb_now_s();
    return comm;
}

static void reap(rb_comm *comm)
{
    int done = 1;
    while (comm->oldest && !MPI_Test(&comm->oldest->request, &done, MPI_STATUS_IGNORE) && done) {
        parcel *sent = comm->oldest;
        comm->oldest = sent->next;
        free(sent);
    }
}

void rb_comm_stop(rb_comm *comm)
{
    for (reap(comm); comm->oldest; reap(comm))
        rb_sleep_on(-1, 1e-3);
    MPI_Finalize();
    if (comm->bell >= 0)
        close(comm->bell);
    free(comm->inbox);
    free(comm);
}

void rb_comm_abort(int status)
{
    rb_watchdog(10, NULL, status);
    MPI_Abort(MPI_COMM_WORLD, status);
    _exit(status);
}

uint32_t rb_comm_rank(const rb_comm *comm)
{
    return (uint32_t)comm->rank;
}

uint32_t rb_comm_size(const rb_comm *comm)
{
    return (uint32_t)comm->size;
}

void rb_comm_version(char *text, size_t size)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(version, &length);
    for (char *tab; (tab = strchr(version, '\t'));)
        *tab = ' ';
    rb_format(text, size, "%.*s", (int)strcspn(version, ",\n"), version);
}

/* In the abstract namespace, so nothing is left behind. */
static struct sockaddr_un bell_of(const rb_comm *comm, uint32_t rank)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    rb_format(address.sun_path + 1, sizeof address.sun_path - 1, "rdmabench-%" PRIx64 "-%u",
              comm->bell_name, rank);
    return address;
}

void rb_comm_share_cores(rb_comm *comm, uint64_t name, double ranks_a_core, bool everyone)
{
    comm->longest_nap_s = 1e-3 * fmax(1, ranks_a_core);
    if (ranks_a_core <= 1)
        return;
    comm->bell_name = name;
    comm->all_ring = everyone;
    comm->bell = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = bell_of(comm, (uint32_t)comm->rank);
    if (comm->bell >= 0 && bind(comm->bell, (struct sockaddr *)&address, sizeof address)) {
        close(comm->bell);
        comm->bell = -1;
    }
}

void rb_comm_send(rb_comm *comm, uint32_t to, rb_channel channel, const void *head,
                  size_t head_bytes, const void *body, size_t body_bytes)
{
    parcel *next = rb_alloc(1, sizeof *next + head_bytes + body_bytes);
    if (head_bytes)
        memcpy(next->data, head, head_bytes);
    if (body_bytes)
        memcpy(next->data + head_bytes, body, body_bytes);
    *(comm->oldest ? &comm->newest->next : &comm->oldest) = next;
    comm->newest = next;
    MPI_Isend(next->data, (int)(head_bytes + body_bytes), MPI_BYTE, (int)to, (int)channel,
              MPI_COMM_WORLD, &next->request);
    reap(comm);
    comm->active_at = rb_now_s();
    if (comm->bell < 0)
        return;
    /* A bell that is not heard only delays the message until the receiver's next look. */
    struct sockaddr_un address = bell_of(comm, to);
    sendto(comm->bell, "", 1, 0, (struct sockaddr *)&address, sizeof address);
}

static bool take(rb_comm *comm, uint32_t from, rb_channel channel, rb_message *message)
{
    MPI_Status status;
    int found = 0, bytes;
    /* A probe that finds nothing makes progress, which the next one may then see. */
    for (int i = 0; i < 2 && !found; i++)
        MPI_Iprobe(from == RB_NONE ? MPI_ANY_SOURCE : (int)from, (int)channel, MPI_COMM_WORLD,
                   &found, &status);
    if (!found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    if ((size_t)bytes >= comm->inbox_bytes) {
        free(comm->inbox);
        comm->inbox_bytes = 2 * (size_t)bytes + 1;
        comm->inbox = rb_alloc(comm->inbox_bytes, 1);
    }
    MPI_Recv(comm->inbox, bytes, MPI_BYTE, status.MPI_SOURCE, (int)channel, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    *message = (rb_message){(uint32_t)status.MPI_SOURCE, (size_t)bytes, comm->inbox};
    comm->active_at = rb_now_s();
    return true;
}

/* Naps grow with the wait, so that a wait is overslept by a share of itself at most. */
static void nap(rb_comm *comm, double now, double deadline)
{
    bool rung_for = comm->all_ring && comm->heard_bell;
    double waited = now - comm->active_at;
    double seconds = rung_for ? fmin(fmax(waited / 2, 5e-4), 0.5)
                              : fmin(fmax(waited / 8, 2e-5), comm->longest_nap_s);
    if (!rb_sleep_on(comm->bell, fmin(seconds, deadline - now)))
        return;
    char ring;
    for (int i = 0; i < 1000 && recv(comm->bell, &ring, 1, 0) > 0; i++)
        comm->heard_bell = true;
    comm->active_at = rb_now_s();
}

bool rb_comm_receive(rb_comm *comm, uint32_t from, rb_channel channel, double deadline,
                     rb_message *message)
{
    while (!take(comm, from, channel, message)) {
        reap(comm);
        double now = rb_now_s();
        if (now >= deadline)
            return false;
        nap(comm, now, deadline);
    }
    return true;
}
