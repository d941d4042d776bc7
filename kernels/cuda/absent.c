/* The CUDA back end's place in a build without CUDA: it says why it cannot open. */
#include "kernels/backend.h"
#include "kernels/shared_gpu.h"

bool cuda_is_built(void)
{
    return false;
}

bool cuda_is_present(void)
{
    return false;
}

int cuda_driver_version(void)
{
    return 0;
}

static int refuse(const struct placement *placement, struct engine **engine, struct error *err)
{
    (void)placement;
    (void)engine;
    return fail(err, ERR_RESOURCE,
                "no GPU can be used: this warpkin was built without CUDA; rebuild with nvcc on "
                "PATH, or use --backend cpu");
}

const struct backend backend_cuda = {.name = "cuda", .open = refuse};

int cuda_fetch(void *to, const void *from, int64_t bytes, struct error *err)
{
    (void)to;
    (void)from;
    (void)bytes;
    return fail(err, ERR_RESOURCE,
                "is on a GPU, but this warpkin was built without CUDA; copy it to the host, or "
                "rebuild with nvcc on PATH");
}

void *cuda_current_context(void)
{
    return NULL;
}

void cuda_make_current(void *context)
{
    (void)context;
}

void cuda_mark_phase(const char *name)
{
    (void)name;
}
