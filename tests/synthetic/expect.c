#include "expect.h"

#include "rdmabench/report.h"

rb_result measured(const fabric *model)
{
    rb_result result = fabric_prepare(model);
    fabric_run(model, &result);
    return result;
}

static rb_judgement last;
static rb_strings messages; /* of its findings, made at once since they quote the result */

const rb_judgement *judged(const rb_result *result)
{
    rb_error error;
    rb_judgement_free(&last);
    while (messages.count)
        free(messages.items[--messages.count]);
    if (!rb_judge(result, &last, &error))
        fail_msg("%s", error.text);
    RB_EACH (const rb_finding, finding, last.findings, last.finding_count)
        *RB_APPEND(messages.items, messages.count) = rb_finding_text(result, &last, finding);
    return &last;
}

const char *message_of(const rb_finding *finding)
{
    return messages.items[finding - last.findings];
}

const rb_judgement *verdict_of(const fabric *model)
{
    rb_result result = measured(model);
    const rb_judgement *judgement = judged(&result);
    rb_result_free(&result);
    return judgement;
}

size_t failure_count(const rb_judgement *judgement)
{
    size_t count = 0;
    for (size_t i = 0; i < judgement->finding_count; i++)
        count += judgement->findings[i].fails;
    return count;
}

bool is_exact(const fabric *model, const rb_judgement *judgement)
{
    uint32_t located = 0;
    RB_EACH (const fault, what, model->faults, model->fault_count) {
        bool found = false;
        for (size_t i = 0; i < judgement->finding_count; i++)
            found |= finding_locates(model, judgement, &judgement->findings[i], what);
        located += found;
    }
    return located == model->fault_count && failure_count(judgement) == located &&
           judgement->verdict == (located ? RB_FAIL : RB_PASS);
}

static void print_judgement(const rb_judgement *judgement)
{
    for (size_t i = 0; i < judgement->finding_count; i++)
        print_error("# %s: %s\n", judgement->findings[i].check->kind,
                    message_of(&judgement->findings[i]));
    for (size_t i = 0; i < judgement->gaps.count; i++)
        print_error("# %s\n", judgement->gaps.items[i]);
}

void assert_exact(const fabric *model, const rb_judgement *judgement)
{
    if (is_exact(model, judgement))
        return;
    print_judgement(judgement);
    fail_msg("seed %llu, %u ports, pattern %s: %s", (unsigned long long)model->seed, model->ports,
             rb_pattern_names[model->pattern], judgement->summary);
}

void assert_findings(const rb_judgement *judgement, size_t count)
{
    if (judgement->finding_count == count && judgement->verdict == (count ? RB_FAIL : RB_PASS))
        return;
    print_judgement(judgement);
    fail_msg("not %zu findings: %s", count, judgement->summary);
}

const rb_finding *finding_of(const rb_judgement *judgement, const char *kind)
{
    static const rb_finding none;
    const rb_finding *found = &none;
    size_t count = 0;
    for (size_t i = 0; i < judgement->finding_count; i++) {
        if (!strcmp(judgement->findings[i].check->kind, kind)) {
            found = &judgement->findings[i];
            count++;
        }
    }
    if (count != 1) {
        print_judgement(judgement);
        fail_msg("%zu findings of kind %s", count, kind);
    }
    return found;
}

void assert_blames(const rb_finding *finding, bool fails, rb_scope scope, uint32_t port)
{
    if (finding->fails != fails || finding->scope != scope || !finding->port_count ||
        finding->ports[0] != port || (scope == RB_SCOPE_PORT && finding->port_count > 1))
        fail_msg("unexpected severity or culprit: %s", message_of(finding));
}

void assert_any_contains(rb_strings sentences, const char *part)
{
    for (size_t i = 0; i < sentences.count; i++)
        if (strstr(sentences.items[i], part))
            return;
    fail_msg("none of %zu sentences has \"%s\"", sentences.count, part);
}

fabric separate_rails(uint32_t hosts, uint32_t rails, uint32_t leaf_size)
{
    return (fabric){.ports = hosts * rails,
                    .rails = rails,
                    .leaf_size = leaf_size,
                    .uplinks = leaf_size,
                    .rail_optimised = true,
                    .rails_apart = true,
                    .real_spread = true};
}

fabric with_fault(fabric model, fault what)
{
    model.faults[model.fault_count++] = what;
    return model;
}

size_t drained_count(const rb_judgement *judgement)
{
    size_t count = 0;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        count += finding->fails && finding->scope <= RB_SCOPE_HOST;
    return count;
}
