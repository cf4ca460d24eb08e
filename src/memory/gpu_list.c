/* Loads a vendor's library, and lists the GPUs that it shows and the options allow. */
#include "gpu_driver.h"

#include <dlfcn.h>

const rb_gpu_driver *rb_gpu_driver_of(rb_gpu_vendor vendor)
{
    return vendor == RB_CUDA ? &rb_cuda_driver : &rb_rocm_driver;
}

bool rb_gpu_failed(const rb_gpu_driver *driver, const char *doing, unsigned code, rb_label *broken,
                   rb_error *error)
{
    const char *name = driver->error_name(code), *remedy = driver->remedy(code);
    rb_label words = rb_label_of("%s fails with %s (%u)", doing, name ? name : "an error", code);
    if (remedy)
        return rb_fail(error, "%s; %s", words.text, remedy);
    *broken = words;
    return true;
}

bool rb_gpu_is_stuck(double patience_s, rb_label *broken, rb_error *error)
{
    *broken = rb_label_of("its driver has not answered for %s", rb_time_text(patience_s).text);
    return !rb_interrupted() || rb_fail(error, "interrupted by a signal");
}

/* It stays loaded, since the drivers start threads of their own. */
static bool load(const rb_gpu_driver *driver, rb_error *error)
{
    void *library = NULL;
    rb_label why = {""};
    for (const char *const *name = driver->libraries; *name && !library; name++)
        if (!(library = dlopen(*name, RTLD_NOW)) && !*why.text)
            why = rb_label_of("%s", dlerror());
    if (!library)
        return rb_fail(error, "cannot load the GPU's library (%s); %s", why.text,
                       driver->how_to_install);
    const char *missing = driver->bind(library);
    return !missing ||
           rb_fail(error, "%s lacks %s; %s", *driver->libraries, missing, driver->how_to_install);
}

/* " (CUDA_VISIBLE_DEVICES is '0,1')", or "" if no variable hides GPUs. */
static rb_label visibility(const rb_gpu_driver *driver)
{
    for (const char *const *name = driver->visibility; *name; name++) {
        const char *value = getenv(*name);
        if (value && strcmp(value, "all") != 0)
            return rb_label_of(" (%s is '%.100s')", *name, value);
    }
    return (rb_label){""};
}

/* A list that names more GPUs than the driver shows has lost one, and does not hide it. */
static bool is_limited_to(const rb_gpu_driver *driver, int count)
{
    for (const char *const *name = driver->visibility; *name; name++) {
        const char *value = getenv(*name);
        int named = value && strcmp(value, "all") != 0;
        for (const char *at = value; named && *at; at++)
            named += *at == ',';
        if (named == count)
            return true;
    }
    return false;
}

static bool choose(const rb_memory_options *options, const rb_gpu_driver *driver, rb_gpus *gpus,
                   rb_error *error)
{
    char wanted[sizeof gpus->items->pci] = "";
    RB_AUTO rb_text present = {0};
    if (options->gpu_address && !rb_pci_address(options->gpu_address, wanted))
        return rb_fail(error,
                       "--use_cuda_bus_id takes an address such as 0000:3b:00.0, not '%.100s'",
                       options->gpu_address);
    for (uint32_t i = 0; i < gpus->count; i++) {
        rb_listed_gpu gpu = gpus->items[i];
        if (*wanted ? !strcmp(wanted, gpu.pci) : gpu.number == options->gpu) {
            gpus->items[0] = gpu;
            gpus->count = 1;
            return gpus->chosen = true;
        }
        rb_text_add(&present, "%s%u at %s", i ? ", " : "", gpu.number, gpu.pci);
    }
    return rb_fail(error,
                   "there is no GPU %s%s; choose among %s, or give no number for the nearest",
                   *wanted ? wanted : rb_label_of("%u", options->gpu).text, visibility(driver).text,
                   present.data);
}

typedef struct {
    const rb_gpu_driver *driver;
    unsigned code;
    int count;
} start;

static void start_driver(void *argument)
{
    start *own = argument;
    own->code = own->driver->count(&own->count);
}

bool rb_gpus_list(const rb_memory_options *options, double patience_s, rb_gpus *gpus,
                  rb_error *error)
{
    const rb_gpu_driver *driver = rb_gpu_driver_of(options->vendor);
    start started = {.driver = driver};
    if (!load(driver, error))
        return false;
    if (!rb_call_within(patience_s, start_driver, &started, sizeof started))
        return rb_gpu_is_stuck(patience_s, &gpus->broken, error);
    unsigned code = started.code;
    int count = started.count;
    if (code)
        return rb_gpu_failed(driver, "starting the GPU's driver", code, &gpus->broken, error);
    if (!count)
        return rb_fail(
            error, "%s finds no GPU%s; see that %s lists one, and that the job has asked for it",
            *driver->libraries, visibility(driver).text, driver->lister);
    gpus->hidden = is_limited_to(driver, count);
    for (int number = 0; number < RB_MIN(count, RB_MAX_GPUS); number++) {
        char text[32] = "";
        rb_listed_gpu *gpu = &gpus->items[gpus->count];
        gpu->number = (uint32_t)number;
        code = driver->bus_address(number, text, sizeof text);
        gpus->count += !code && rb_pci_address(text, gpu->pci);
    }
    if (!gpus->count)
        return rb_gpu_failed(driver, "asking for the GPU's bus address", code, &gpus->broken,
                             error);
    return (options->gpu == RB_NONE && !options->gpu_address) ||
           choose(options, driver, gpus, error);
}

void rb_gpu_prepare_drivers(void)
{
    /* mlx5 would have the CPU copy a small message out of its completion, into memory that it
     * cannot touch. */
    setenv("MLX5_SCATTER_TO_CQE", "0", 1);
}
