/* shared_gpu.h - sharing a GPU with other code in the process, which has its own CUDA runtime. */
#ifndef KERNELS_SHARED_GPU_H
#define KERNELS_SHARED_GPU_H
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

/* Whether this build has CUDA. */
bool cuda_is_built(void);

/* Copies bytes from any GPU's memory to the host. Any thread may call it. */
int cuda_fetch(void *to, const void *from, int64_t bytes, struct error *err);

/* The driver's context of this thread, which decides the GPU for every CUDA runtime in the process;
 * or NULL. Asking neither loads nor starts the driver. */
void *cuda_current_context(void);

/* Does nothing with NULL. */
void cuda_make_current(void *context);

#endif
