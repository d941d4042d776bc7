/* features.h - tests that put seeded series and matrices to a back end's features and to the
 * reference's. */
#ifndef TESTS_CONFORMANCE_FEATURES_H
#define TESTS_CONFORMANCE_FEATURES_H

int minirocket_at_every_tile_edge(void);
int minirocket_with_any_channels(void);
int minirocket_of_long_and_many_series(void);
int products_of_features_are_exact(void);

#endif
