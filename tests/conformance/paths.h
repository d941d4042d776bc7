/* paths.h - the tests of kernels/aligner.h. */
#ifndef TESTS_CONFORMANCE_PATHS_H
#define TESTS_CONFORMANCE_PATHS_H

int paths_of_dtw(void);
int paths_under_every_metric(void);
int paths_with_hostile_samples(void);

#endif
