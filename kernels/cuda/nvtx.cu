/* NVTX ranges. They cost nothing without a profiler, and some toolkits lack the header. */
#if defined(__CUDACC__) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

extern "C" {
#include "kernels/backend.h"
}

void cuda_mark_phase([[maybe_unused]] const char *name)
{
#ifdef NVTX_VERSION
    static thread_local bool is_open = false;
    if (is_open)
        nvtxRangePop();
    if (name)
        nvtxRangePushA(name);
    is_open = name != nullptr;
#endif
}
