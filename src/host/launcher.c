/* What launchers and schedulers leave in the environment. */
#include "rdmabench/host.h"

#include <ctype.h>
#include <limits.h>

int rb_launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < RB_COUNT(names); i++) {
        const char *text = getenv(names[i]);
        uint64_t rank;
        if (text && rb_parse_count(text, &rank) && rank <= INT_MAX)
            return (int)rank;
    }
    return -1;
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

rb_strings rb_allocation_hosts(void)
{
    rb_error ignored; /* a list that cannot be read says nothing about the fabric */
    const char *value;
    RB_AUTO char *list = NULL;
    if ((value = getenv("SLURM_JOB_NODELIST")))
        list = rb_strdup(value);
    else if ((value = getenv("PBS_NODEFILE")))
        list = rb_read_text_file(value, (size_t)64 << 20, &ignored);
    else if ((value = getenv("OMPI_MCA_orte_node_regex")))
        list = open_mpi_list(value);
    rb_strings names = {0};
    if (list && *list && !rb_hostlist_expand(list, &names, &ignored))
        rb_strings_free(&names);
    return names;
}
