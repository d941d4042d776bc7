/* centroid.h - the nearest-centroid classifier. Each class's centre is its barycentre (average.h).
 * A class's probability is in inverse proportion to the distance from its centre. */
#ifndef ALGO_CLUSTER_CENTROID_H
#define ALGO_CLUSTER_CENTROID_H
#include "algo/classify/model.h"

model_runner centroid_run;

#endif
