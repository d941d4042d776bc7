/* pruning.h - tests that pruning changes no list, and that its bounds hold against float64. */
#ifndef TESTS_CONFORMANCE_PRUNING_H
#define TESTS_CONFORMANCE_PRUNING_H

int bounds_from_boxes_change_no_list(void);
int the_screen_changes_no_list(void);
int the_screen_changes_no_list_in_f64(void);
int screened_bounds_hold_in_f64(void);
int pruning_changes_no_long_list(void);
int a_set_meets_itself_in_the_screen(void);
int radii_share_the_bounds_at_the_widest(void);
int an_exclusion_zone_holds_in_every_list(void);
int pruning_abandons_long_pairs(void);
int pruning_abandons_within_narrow_bands(void);
int lower_bounds_are_below_float64(void);
int projections_change_no_list(void);
int projected_bounds_are_below_float64(void);
int the_cascade_changes_no_list(void);
int the_cascade_bounds_are_below_float64(void);

#endif
