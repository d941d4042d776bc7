/* joins.h - tests that put seeded points to a back end's joiner and to the reference's. */
#ifndef TESTS_CONFORMANCE_JOINS_H
#define TESTS_CONFORMANCE_JOINS_H

int joins_in_every_dimension(void);
int joins_of_hostile_points(void);
int joins_in_small_rounds_with_threads_helping(void);
int joins_of_a_dense_cell(void);

#endif
