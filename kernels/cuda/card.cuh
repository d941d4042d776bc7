/* card.cuh - finding this rank's GPU. */
#ifndef KERNELS_CUDA_CARD_CUH
#define KERNELS_CUDA_CARD_CUH

extern "C" {
#include "kernels/backend.h"
}

/* Makes a card current, by node-local rank, and describes it in `description`. */
int card_select(const placement *where, engine *description, int *multiprocessors, error *err);

#endif
