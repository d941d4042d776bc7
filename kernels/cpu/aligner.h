/* aligner.h - spreads a batch of kernels/aligner.h over threads. */
#ifndef KERNELS_CPU_ALIGNER_H
#define KERNELS_CPU_ALIGNER_H
#include "kernels/cpu/cpu.h"

size_t aligner_thread_bytes(const struct align_kernel *kernel, const struct metric *metric,
                            const struct shape *shard, const struct shape *centers);

int cpu_align(struct engine *engine, const struct align_batch *batch, struct error *err);

#endif
