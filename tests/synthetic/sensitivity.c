/* The smallest fault of one port that is named in every one of several made-up fabrics, by size. */
#include "model.h"

#include <stdio.h>

static bool is_named(uint32_t ports, uint64_t seed, fault what)
{
    fabric model = {.seed = seed, .ports = ports, .real_spread = true, .fault_count = 1};
    model.leaf_size = model.uplinks = ports <= 16 ? 0 : ports <= 256 ? 16 : 32;
    model.topology_file = seed % 2;
    what.a = (uint32_t)(fabric_hash(&model, 'p', 0, 0) * (ports - 1));
    model.faults[0] = what;
    rb_result result = fabric_prepare(&model);
    rb_judgement judgement;
    rb_error error;
    uint32_t right = 0, wrong = 0;
    fabric_run(&model, &result);
    if (!rb_judge(&result, &judgement, &error))
        exit(1);
    RB_EACH (const rb_finding, finding, judgement.findings, judgement.finding_count) {
        if (finding->scope == RB_SCOPE_PORT && *finding->ports == what.a)
            right++;
        else if (finding->check->id != RB_CHECK_UNCONFIRMED)
            wrong++;
    }
    rb_judgement_free(&judgement);
    rb_result_free(&result);
    return right && !wrong;
}

/* Grows the fault by `step` until no fabric hides it. */
static double smallest(uint32_t ports, uint32_t fabrics, fault what, double step)
{
    for (uint32_t seed = 1; seed <= fabrics && what.amount < 1; seed++) {
        if (!is_named(ports, seed, what)) {
            what.amount += step;
            seed = 0;
        }
    }
    return what.amount;
}

int main(void)
{
    static const struct {
        uint32_t ports, fabrics;
    } sizes[] = {{3, 100}, {4, 100}, {8, 100}, {16, 100}, {64, 100}, {256, 20}, {1024, 4}};
    puts("| Ports | Fabrics | Slower by | Later by |\n|---:|---:|---:|---:|");
    for (size_t i = 0; i < RB_COUNT(sizes); i++) {
        fault slow = {AT_PORT, SLOW, .amount = 0.02, .direction = RB_INBOUND};
        fault late = {AT_PORT, DELAYED, .amount = 0.2};
        printf("| %u | %u | %.1f%% | %.2f us |\n", sizes[i].ports, sizes[i].fabrics,
               100 * smallest(sizes[i].ports, sizes[i].fabrics, slow, 0.005),
               smallest(sizes[i].ports, sizes[i].fabrics, late, 0.05));
        fflush(stdout);
    }
    return 0;
}
