/* What Slurm's environment means: the hosts to expect, their names, and a start without PMIx. */
#include "unit.h"

#include "rdmabench/plan.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    HOSTS = 2,
    REFUSED = 2
};

static int leave_slurm(void **state RB_UNUSED)
{
    static const char *const names[] = {"SLURM_JOB_NODELIST", "SLURM_STEP_NODELIST",
                                        "SLURM_STEP_NUM_TASKS", "PMIX_RANK",
                                        "OMPI_COMM_WORLD_RANK"};
    for (size_t i = 0; i < RB_COUNT(names); i++)
        unsetenv(names[i]);
    return 0;
}

/* A rank on each of node0 and node1, which were told these NodeNames. */
static rb_result launch(const char *first, const char *second)
{
    rb_inventory ranks[HOSTS] = {0};
    rb_visible_port ports[HOSTS];
    for (uint32_t i = 0; i < HOSTS; i++) {
        ports[i] = (rb_visible_port){
            .found.port = {.device = "mlx5_0", .number = 1, .active = true, .guid = 1 + i},
            .chosen = true};
        ranks[i] = (rb_inventory){.ports = &ports[i], .port_count = 1};
        rb_host_info *host = &ranks[i].host;
        host->allowed = host->bound = host->cores = (rb_cpus){{1}};
        RB_SET(host->name, "node%u.example.org", i);
        RB_SET(host->boot_id, "%u", i);
        RB_SET(host->node_name, "%s", i ? second : first);
    }
    rb_result result = {0};
    rb_port_request request = {.allocation = rb_allocation_hosts(HOSTS)};
    rb_seen *seen = rb_seen_new(ranks, HOSTS, request);
    free(rb_plan_workers(seen, &result));
    rb_seen_free(seen);
    rb_strings_free(&request.allocation);
    return result;
}

/* Frees the result. With NULL, no host may be missed. */
static void assert_missed(rb_result result, const char *words)
{
    const char *found = NULL;
    RB_EACH (const rb_note, note, result.notes, result.note_count)
        if (note->kind == RB_NOTE_HOST_UNTESTED)
            found = note->text;
    if (words)
        assert_contains(found, words);
    else
        assert_null(found);
    rb_result_free(&result);
}

static void only_the_hosts_of_the_step_are_expected(void **state RB_UNUSED)
{
    setenv("SLURM_JOB_NODELIST", "gpu[1-4]", 1);
    setenv("SLURM_STEP_NODELIST", "gpu[1,3]", 1);
    assert_missed(launch("gpu1", "gpu3"), NULL);
    setenv("SLURM_STEP_NODELIST", "gpu[1-3]", 1);
    assert_missed(launch("gpu1", "gpu3"), "had no rank: gpu2;");
}

static void the_step_of_a_shell_hides_no_host(void **state RB_UNUSED)
{
    setenv("SLURM_JOB_NODELIST", "gpu[1-3]", 1);
    setenv("SLURM_STEP_NODELIST", "gpu1", 1);
    assert_missed(launch("gpu1", "gpu2"), "had no rank: gpu3;");
}

static void a_node_name_that_was_copied_to_every_host_names_none(void **state RB_UNUSED)
{
    setenv("SLURM_JOB_NODELIST", "gpu[1-2]", 1);
    rb_result own = launch("gpu1", "gpu2"), copied = launch("gpu1", "gpu1");
    assert_string_equal(own.cluster.hosts[1].node_name, "gpu2");
    assert_string_equal(copied.cluster.hosts[0].node_name, "");
    assert_string_equal(copied.cluster.hosts[1].node_name, "");
    assert_missed(own, NULL);
    assert_missed(copied, NULL);
}

typedef enum {
    ENDS_IN_MPI,
    FINDS_A_FAULT,
    IS_SIGNALLED_AND_SAVES,
    IS_KILLED
} fate;

static void live(const char *mpi, fate end)
{
    pid_t task = getpid();
    rb_guard_start(mpi, REFUSED);
    if (end != ENDS_IN_MPI)
        rb_guard_started();
    if (end == IS_SIGNALLED_AND_SAVES) {
        rb_catch_signals();
        kill(task, SIGTERM);
        for (int i = 0; i < 6000 && !rb_interrupted(); i++)
            rb_sleep_on(-1, 0.01);
        _exit(rb_interrupted() ? 3 : 1);
    }
    if (end == IS_KILLED)
        raise(SIGKILL);
    _exit(1);
}

static void assert_ends(const char *mpi, fate end, int status)
{
    int errors[2], how;
    assert_int_equal(pipe(errors), 0);
    pid_t task = fork();
    if (!task) {
        dup2(errors[1], STDERR_FILENO);
        live(mpi, end);
    }
    close(errors[1]);
    assert_int_equal(waitpid(task, &how, 0), task);
    char said[512] = "";
    assert_true(read(errors[0], said, sizeof said - 1) >= 0);
    close(errors[0]);
    assert_true(WIFEXITED(how));
    assert_int_equal(WEXITSTATUS(how), status);
    assert_int_equal(occurrences(said, "--mpi=pmix"), status == REFUSED);
}

static void open_mpi_that_ends_for_lack_of_pmix_is_no_failed_fabric(void **state RB_UNUSED)
{
    assert_ends("Open MPI v4.1.4", ENDS_IN_MPI, 1);
    setenv("SLURM_STEP_NUM_TASKS", "2", 1);
    assert_ends("Open MPI v4.1.4", ENDS_IN_MPI, REFUSED);
    assert_ends("MPICH Version: 4.0.2", ENDS_IN_MPI, 1);
    setenv("PMIX_RANK", "0", 1);
    assert_ends("Open MPI v4.1.4", ENDS_IN_MPI, 1);
}

static void open_mpi_that_starts_without_pmix_keeps_its_status(void **state RB_UNUSED)
{
    setenv("SLURM_STEP_NUM_TASKS", "2", 1);
    assert_ends("Open MPI v4.1.4", FINDS_A_FAULT, 1);
    assert_ends("Open MPI v4.1.4", IS_SIGNALLED_AND_SAVES, 3);
    assert_ends("Open MPI v4.1.4", IS_KILLED, 128 + SIGKILL);
}

#define SLURM_TEST(name) cmocka_unit_test_setup(name, leave_slurm)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SLURM_TEST(only_the_hosts_of_the_step_are_expected),
        SLURM_TEST(the_step_of_a_shell_hides_no_host),
        SLURM_TEST(a_node_name_that_was_copied_to_every_host_names_none),
        SLURM_TEST(open_mpi_that_ends_for_lack_of_pmix_is_no_failed_fabric),
        SLURM_TEST(open_mpi_that_starts_without_pmix_keeps_its_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
