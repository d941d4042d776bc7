/* scans.h - tests that put seeded searches to a back end's scanner and to the reference's. */
#ifndef TESTS_CONFORMANCE_SCANS_H
#define TESTS_CONFORMANCE_SCANS_H

int free_ends_with_bounded_steps(void);
int free_ends_with_classic_steps(void);
int free_ends_over_many_strips(void);
int windows_under_every_metric(void);
int windows_under_elastic_metrics(void);
int windows_with_hostile_samples(void);
int windows_in_many_chunks(void);
int windows_are_all_measured_without_the_envelope_bound(void);

#endif
