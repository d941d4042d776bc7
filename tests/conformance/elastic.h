/* elastic.h - conformance tests of the metrics other than DTW, and of Itakura's parallelogram. */
#ifndef TESTS_CONFORMANCE_ELASTIC_H
#define TESTS_CONFORMANCE_ELASTIC_H

int elastic_metrics_in_every_kernel(void);
int elastic_metrics_in_every_mode(void);
int elastic_metrics_over_many_strips(void);
int elastic_metrics_with_hostile_samples(void);
int abandoning_changes_no_elastic_list(void);
int abandoning_holds_over_many_strips(void);
int bounds_of_dtw_hold_for_its_relatives(void);
int parameters_change_while_a_shard_stays_loaded(void);

#endif
