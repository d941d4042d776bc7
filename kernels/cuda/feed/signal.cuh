/* signal.cuh - a subject in device memory, for the scanners. */
#ifndef KERNELS_CUDA_FEED_SIGNAL_CUH
#define KERNELS_CUDA_FEED_SIGNAL_CUH
#include "kernels/cuda/feed/slab.cuh"

extern "C" {
#include "kernels/device_signal.h"
}

struct GpuSignal : device_signal {
    DeviceBuffer values; /* in the layout of search/scan_job.cuh */
};

/* Sets signal->on_device to a GpuSignal of zeros. */
int open_gpu_signal(recording *signal, const FeedRoute &route, error *err);

#endif
