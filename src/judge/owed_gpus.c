/* A fault that showed on one GPU's memory is not cleared on another's. */
#include "owed.h"

bool rb_is_of_gpu(const rb_result *result, const rb_finding *finding)
{
    const rb_evidence *main = finding->evidence;
    return finding->fails && finding->scope <= RB_SCOPE_HOST &&
           (finding->check->id == RB_CHECK_GPU_BROKEN || finding->check->id == RB_CHECK_GPU_PATH ||
            (main->step != RB_NONE && result->steps[main->step].gpu));
}

bool rb_stands_for_gpu(const rb_gpu_info *later, const rb_gpu_info *failed)
{
    /* Where the driver had not listed the nearer one, to use that is the repair. */
    return !*failed->pci || !strcmp(later->pci, failed->pci) ||
           (!*failed->error && later->way && later->way < failed->way);
}
