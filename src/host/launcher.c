/* What launchers and schedulers leave in the environment. */
#include "rdmabench/host.h"

#include <ctype.h>
#include <limits.h>

/* The step of the shell that salloc opens, which holds the first node alone. */
#define INTERACTIVE_STEP "4294967290"

/* The first of the variables that holds a number, or -1. */
static int first_number(const char *const *names)
{
    for (; *names; names++) {
        const char *text = getenv(*names);
        uint64_t number;
        if (text && rb_parse_count(text, &number) && number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

int rb_launcher_rank(void)
{
    return first_number((const char *const[]){"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                              "SLURM_PROCID", NULL});
}

uint32_t rb_launcher_size(void)
{
    int size = first_number(
        (const char *const[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", NULL});
    return (uint32_t)RB_MAX(size, 0);
}

bool rb_srun_without_pmix(void)
{
    return getenv("SLURM_STEP_NUM_TASKS") && !getenv("PMIX_RANK") &&
           !getenv("OMPI_COMM_WORLD_RANK");
}

/*
 * Open MPI writes "login,node[2:1-9]@0(10)": mpirun's own host, which may not be allocated, then
 * the others, with the number of digits before the ranges.
 */
static char *open_mpi_list(const char *nodes)
{
    rb_text list = {0};
    int digits = 0;
    bool first = true;
    for (const char *at = nodes; *at && *at != '@';) {
        char *rest;
        if (*at == '[') {
            digits = (int)strtol(at + 1, &rest, 10);
            at = rest + (*rest == ':');
            rb_text_add(&list, "[");
        } else if (digits && isdigit((unsigned char)*at)) {
            rb_text_add(&list, "%0*lu", RB_MIN(digits, 20), strtoul(at, &rest, 10));
            at = rest;
        } else if (*at == ',' && !digits && first) {
            free(rb_text_take(&list));
            first = false;
            at++;
        } else {
            digits = *at == ']' ? 0 : digits;
            rb_text_add(&list, "%c", *at++);
        }
    }
    if (first && !strchr(nodes, '['))
        free(rb_text_take(&list));
    return rb_text_take(&list);
}

/* A list that cannot be read says nothing about the fabric. */
static rb_strings expand(const char *list)
{
    rb_strings names = {0};
    rb_error ignored;
    if (list && *list && !rb_hostlist_expand(list, &names, &ignored))
        rb_strings_free(&names);
    return names;
}

rb_strings rb_allocation_hosts(uint32_t hosts_with_ranks)
{
    /* A step with fewer hosts is not this launch's, but a shell's or that of mpirun's daemons. */
    rb_strings step = expand(getenv("SLURM_STEP_NODELIST"));
    const char *id = getenv("SLURM_STEP_ID");
    if (step.count >= hosts_with_ranks && !(id && !strcmp(id, INTERACTIVE_STEP)))
        return step;
    rb_strings_free(&step);
    rb_error ignored;
    const char *value;
    RB_AUTO char *list = NULL;
    if ((value = getenv("SLURM_JOB_NODELIST")))
        list = rb_strdup(value);
    else if ((value = getenv("PBS_NODEFILE")))
        list = rb_read_text_file(value, (size_t)64 << 20, &ignored);
    else if ((value = getenv("OMPI_MCA_orte_node_regex")))
        list = open_mpi_list(value);
    return expand(list);
}
