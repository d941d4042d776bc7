/* elementary.h - exp and log with the same bits on every machine, from core/polynomials.h.
 *
 * A C library picks its code by the processor, so two ranks could otherwise disagree. */
#ifndef CORE_ELEMENTARY_H
#define CORE_ELEMENTARY_H

/* For x up to 690. Below -690 it stays at about 1e-301. */
double elementary_exp(double x);

/* For finite x of at least 1. */
double elementary_log(double x);

#endif
