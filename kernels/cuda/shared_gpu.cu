#include <dlfcn.h>
#include <link.h>

#include "kernels/cuda/common/runtime.cuh"

extern "C" {
#include "kernels/shared_gpu.h"
}

namespace
{

/* How many libraries the process has loaded so far. */
uint64_t count_loads()
{
    uint64_t loads = 0;
    dl_iterate_phdr(
        [](dl_phdr_info *library, size_t, void *count) {
            *static_cast<uint64_t *>(count) = library->dlpi_adds;
            return 1;
        },
        &loads);
    return loads;
}

/* NULL unless the process has loaded the driver. Looking for it searches folders, which would take
 * longer than a small call, so that is done only after some library was loaded. */
void *loaded_driver()
{
    static thread_local void *driver;
    static thread_local uint64_t searched_at;
    const uint64_t loads = driver ? searched_at : count_loads();
    if (loads != searched_at)
        driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    searched_at = loads;
    return driver;
}

/* Before the driver has started, such a call fails and changes nothing. */
template <class Argument>
void call_driver(const char *name, Argument argument)
{
    void *driver = loaded_driver(), *function = driver ? dlsym(driver, name) : nullptr;
    if (function) /* the runtime's next call reports a context that is lost */
        (void)reinterpret_cast<int (*)(Argument)>(function)(argument);
}

} // namespace

bool cuda_is_built(void)
{
    return true;
}

int cuda_fetch(void *to, const void *from, int64_t bytes, error *err)
{
    const char *action = "hand over an array";
    TRY(check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, nullptr), action, err));
    return check(cudaStreamSynchronize(nullptr), action, err);
}

void *cuda_current_context(void)
{
    void *context = nullptr;
    call_driver("cuCtxGetCurrent", &context);
    return context;
}

void cuda_make_current(void *context)
{
    if (context)
        call_driver("cuCtxSetCurrent", context);
}
