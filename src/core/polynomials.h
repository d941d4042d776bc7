/* polynomials.h - the exponential and the logarithm of WDTW and soft-DTW.
 *
 * A C library's exp and log differ from a GPU's in the last bit, so every back end evaluates these
 * polynomials instead, by Horner's rule with fused multiply-adds. Each interpolates its function at
 * the Chebyshev nodes, and lists the highest power first. Their relative errors are below 2e-7 in
 * float32 and 3e-16 in float64. */
#ifndef CORE_POLYNOMIALS_H
#define CORE_POLYNOMIALS_H

/* 2^x, for x from -1/2 to 1/2. */
#define EXP2_TERMS_F32                                                                             \
    0.00133908634, 0.00967603192, 0.0555035711, 0.240221075, 0.693147188, 1.00000008
#define EXP2_TERMS_F64                                                                             \
    4.4558179083360645e-10, 7.0741942972885211e-09, 1.0178057087733941e-07,                        \
        1.3215432535912375e-06, 1.5252733841556773e-05, 0.00015403530463724353,                    \
        0.0013333558146406471, 0.0096181291075872564, 0.055504108664821625, 0.24022650695910158,   \
        0.69314718055994529, 1

/* ln(1 + z) / z as a polynomial in z - 1, for z from 0 to 2. */
#define LOG1P_TERMS_F32                                                                            \
    -7.75573702e-05, 0.000166948604, -0.000128912178, 0.000288037842, -0.000913488407,             \
        0.00206151127, -0.00459867755, 0.0108409389, -0.0264811094, 0.06814845, -0.193147172,      \
        0.693147163
#define LOG1P_TERMS_F64                                                                            \
    3.0450682537479657e-09, -6.2900051830715043e-09, -7.5470255034585227e-09,                      \
        1.5528022187322189e-08, 2.9688648694685581e-08, -6.1480342986246533e-08,                   \
        1.914916274469447e-08, -4.0959309340798755e-08, 2.1153549010731643e-07,                    \
        -4.4465572316445823e-07, 8.4111805739406953e-07, -1.782924401990294e-06,                   \
        3.8447807864253524e-06, -8.209006978378059e-06, 1.7589025201940809e-05,                    \
        -3.7932880449241287e-05, 8.2324603391495873e-05, -0.00017998105959851076,                  \
        0.0003969945272494667, -0.00088527575517825742, 0.0020013472278617153,                     \
        -0.0046055138958550346, 0.010855513893243768, -0.026480513893206745, 0.068147180559945592, \
        -0.1931471805599459, 0.69314718055994529

/* Exponents of 2 are clamped to plus or minus this, so that every power is a normal number. */
enum { EXP2_LIMIT_F32 = 120, EXP2_LIMIT_F64 = 1000 };

#endif
