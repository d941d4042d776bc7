/* projection_choice.h - whether projections would make the CPU's cascade quicker, and which. */
#ifndef KERNELS_CPU_PROJECTION_CHOICE_H
#define KERNELS_CPU_PROJECTION_CHOICE_H
#include "kernels/cpu/blocks.h"

/* Sets the back end's basis from the batch's columns. */
int projection_find_basis(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                          int64_t components, struct error *err);

/* Replaces the cascade's levels by projections, and sets their basis, if those promise less than
 * the share `least` of the unpruned time. The whole job has `pairs`. */
int projection_choose(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                      double pairs, double least, struct error *err);

#endif
