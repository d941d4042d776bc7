/* warpgroups.h - tests of the screen on blocks that a Hopper card gives to wgmma. Other cards
 * screen them with mma.sync. */
#ifndef TESTS_CONFORMANCE_WARPGROUPS_H
#define TESTS_CONFORMANCE_WARPGROUPS_H

int bounds_from_sums_in_halves_hold(void);
int bounds_from_warpgroups_hold(void);
int warpgroups_keep_to_the_band(void);
int blocks_share_the_tiles_of_long_series(void);
int warpgroups_change_no_list(void);

#endif
