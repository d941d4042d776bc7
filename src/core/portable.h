/* portable.h - marks a header's function for use on a GPU too. */
#ifndef CORE_PORTABLE_H
#define CORE_PORTABLE_H

#ifdef __CUDACC__
#define PORTABLE static inline __host__ __device__
#else
#define PORTABLE static inline
#endif

#endif
