/* vectorised.h - compiles a function for AVX2 as well, and uses that where the processor has it. */
#ifndef CORE_VECTORISED_H
#define CORE_VECTORISED_H

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

#endif
