/* centroid.h - the nearest-centroid classifier. Each class's centre is its barycentre (average.h).
 * A class's probability is in inverse proportion to the distance from its centre. */
#ifndef ALGO_CLUSTER_CENTROID_H
#define ALGO_CLUSTER_CENTROID_H
#include "algo/fitted.h"

model_runner centroid_run;

/* The model is the centres, as they are compared: they are not normalised again. */
model_fitter centroid_fit;
model_applier centroid_apply;

#endif
