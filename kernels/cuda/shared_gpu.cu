#include <dlfcn.h>

#include "kernels/cuda/common/runtime.cuh"

extern "C" {
#include "kernels/shared_gpu.h"
}

namespace
{

/* Calls a function of the driver's interface, if the process has loaded the driver. Before the
 * driver has started, such a call fails and changes nothing. */
template <class Argument>
void call_driver(const char *name, Argument argument)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return;
    if (const auto function = reinterpret_cast<int (*)(Argument)>(dlsym(driver, name)))
        (void)function(argument); /* the next call of the runtime reports a lost context */
    (void)dlclose(driver);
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
