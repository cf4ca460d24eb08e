/*
 * Under srun without PMIx, Open MPI 4 exits from inside MPI_Init, with the status of a failed
 * fabric and the advice to rebuild Slurm. Only a parent process can put that right. The launch
 * cannot be refused beforehand, since some builds speak Slurm's older PMI.
 */
#include "rdmabench/host.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with the parent, if there is one. */
static volatile bool *started;

static int await_child(pid_t child, const sigset_t *awaited, int refusal)
{
    int how = 0, number;
    while (!waitpid(child, &how, WNOHANG))
        if (!sigwait(awaited, &number) && number != SIGCHLD)
            kill(child, number);
    if (WIFSIGNALED(how))
        return 128 + WTERMSIG(how);
    if (*started || WEXITSTATUS(how) == refusal)
        return WEXITSTATUS(how);
    rb_say(stderr, "rdmabench: Open MPI could not start under srun, so nothing was tested. Add "
                   "--mpi=pmix to srun; if 'srun --mpi=list' has no pmix, use mpirun in the "
                   "allocation");
    return refusal;
}

void rb_guard_start(const char *mpi_version, int refusal)
{
    if (!strstr(mpi_version, "Open MPI") || !rb_srun_without_pmix())
        return;
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    started = page;
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the child's status would be lost */
    /* The parent outlives an interruption, since the child may still have a result to save. */
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    sigset_t awaited, before;
    sigemptyset(&awaited);
    for (size_t i = 0; i < RB_COUNT(numbers); i++)
        sigaddset(&awaited, numbers[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    pid_t child = fork();
    if (child > 0)
        _exit(await_child(child, &awaited, refusal));
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (!child)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void rb_guard_started(void)
{
    if (started)
        *started = true;
}
