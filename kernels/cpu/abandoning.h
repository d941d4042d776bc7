/* abandoning.h - k-NN in the elastic kernel, with limits but without lower bounds. */
#ifndef KERNELS_CPU_ABANDONING_H
#define KERNELS_CPU_ABANDONING_H
#include "kernels/cpu/blocks.h"

bool abandoning_applies(const struct cpu *cpu, const struct batch *batch);

/* Fills the batch's lists, which must be clear. */
int abandoning_compare(struct cpu *cpu, const struct workspace *space, const struct batch *batch,
                       struct error *err);

#endif
