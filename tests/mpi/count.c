/*
 * A preloaded library that watches a rank through MPI's profiling interface. In the current folder,
 * "mpi.RANK" gets a line for each message sent or received, and for each broken rule of threads.
 * MPI_THREAD_FUNNELED is all that MPI grants if COUNT_FUNNELED is set.
 *
 * Whether a message is late is otherwise chance, so the rank's first heartbeat is held back until
 * the rank is closing.
 */
#include "rdmabench/comm.h"

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static FILE *record;
static int own, level;
static pthread_t first_thread;
static atomic_int inside;
static int late_dest = -1, late_tag = -1;

static void enter(void)
{
    if (inside++)
        fputs("broken: two threads are in MPI at once\n", record);
    if (level < MPI_THREAD_SERIALIZED && !pthread_equal(pthread_self(), first_thread))
        fputs("broken: a second thread calls MPI\n", record);
}

static int leave(int status)
{
    inside--;
    return status;
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    int status = PMPI_Init_thread(argc, argv, required, provided);
    if (getenv("COUNT_FUNNELED"))
        *provided = MPI_THREAD_FUNNELED;
    level = *provided;
    first_thread = pthread_self();
    PMPI_Comm_rank(MPI_COMM_WORLD, &own);
    char name[32];
    snprintf(name, sizeof name, "mpi.%d", own);
    if (!(record = fopen(name, "w")))
        abort();
    /* A launcher may kill this rank at any time, once another has left. */
    setlinebuf(record);
    return status;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    enter();
    fprintf(record, "sent %d %d %d %d\n", own, dest, tag, count);
    if (!count && late_tag < 0) {
        late_dest = dest;
        late_tag = tag;
        *request = MPI_REQUEST_NULL;
        return leave(MPI_SUCCESS);
    }
    if (tag == RB_CLOSING && late_dest >= 0) {
        PMPI_Send(NULL, 0, MPI_BYTE, late_dest, late_tag, comm);
        late_dest = -1;
    }
    return leave(PMPI_Isend(buf, count, datatype, dest, tag, comm, request));
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    enter();
    fprintf(record, "received %d %d %d %d\n", source, own, tag, count);
    return leave(PMPI_Recv(buf, count, datatype, source, tag, comm, status));
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    enter();
    return leave(PMPI_Iprobe(source, tag, comm, flag, status));
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    enter();
    return leave(PMPI_Test(request, flag, status));
}

int MPI_Finalize(void)
{
    enter();
    if (!pthread_equal(pthread_self(), first_thread))
        fputs("broken: a second thread ends MPI\n", record);
    fputs("finalized\n", record);
    return PMPI_Finalize();
}

int MPI_Abort(MPI_Comm comm, int errorcode)
{
    enter();
    fputs("aborted\n", record);
    usleep(200000); /* for any other thread to run into this one */
    return PMPI_Abort(comm, errorcode);
}
