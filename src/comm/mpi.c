/* The only file that knows MPI. It uses no collective, since one lost rank would hang them all. */
#include "rdmabench/comm.h"
#include "rdmabench/host.h"

#include <mpi.h>
#include <sys/resource.h>

typedef struct pending {
    struct pending *next;
    MPI_Request request;
    void *bytes;
} pending;

/* Sends that have not completed. MPI is one to a process, and so are these. */
static pending *oldest, *newest;

static bool start(uint32_t *rank, uint32_t *rank_count)
{
    /* Over TCP, MPI keeps a socket open for every rank that this one has met. */
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){RB_MAX(files.rlim_cur, RB_MIN(files.rlim_max, 65536)),
                                   files.rlim_max});
    /* Any worker's thread may call MPI, but only under the mailbox's lock. */
    int provided, own, size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    *rank = (uint32_t)own;
    *rank_count = (uint32_t)size;
    return provided >= MPI_THREAD_SERIALIZED;
}

static void free_completed(void)
{
    int done = 1;
    while (oldest && !MPI_Test(&oldest->request, &done, MPI_STATUS_IGNORE) && done) {
        pending *sent = oldest;
        oldest = sent->next;
        free(sent->bytes);
        free(sent);
    }
}

static void send_packet(rb_packet packet)
{
    pending *next = rb_alloc(1, sizeof *next);
    next->bytes = packet.bytes;
    *(oldest ? &newest->next : &oldest) = next;
    newest = next;
    MPI_Isend(packet.bytes, (int)packet.size, MPI_BYTE, (int)packet.rank, (int)packet.tag,
              MPI_COMM_WORLD, &next->request);
    free_completed();
}

static bool poll_packet(rb_packet *packet)
{
    MPI_Status status;
    int found = 0, size;
    /* A probe that finds nothing makes progress, which the next one may then see. */
    for (int i = 0; i < 2 && !found; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
    free_completed();
    if (!found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    *packet = (rb_packet){(uint32_t)status.MPI_SOURCE, (uint32_t)status.MPI_TAG,
                          rb_alloc((size_t)size, 1), (size_t)size};
    MPI_Recv(packet->bytes, size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
             &status);
    return true;
}

static void stop(void)
{
    for (free_completed(); oldest; free_completed())
        rb_sleep_on(-1, 1e-3);
    MPI_Finalize();
}

static void abort_job(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

static void version(char *text, size_t size)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(version, &length);
    for (char *tab; (tab = strchr(version, '\t'));)
        *tab = ' ';
    rb_format(text, size, "%.*s", (int)strcspn(version, ",\n"), version);
}

const rb_comm_backend rb_mpi_backend = {start, send_packet, poll_packet, stop, abort_job, version};
