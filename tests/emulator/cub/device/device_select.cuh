/* CUB's choice of the first of each run of equal keys, for the emulator. */
#ifndef TESTS_EMULATOR_CUB_DEVICE_SELECT_CUH
#define TESTS_EMULATOR_CUB_DEVICE_SELECT_CUH
#include <cuda_runtime.h>

namespace cub::DeviceSelect
{

inline cudaError_t UniqueByKey(const void *scratch, size_t &bytes, const uint64_t *keys,
                               const uint32_t *values, uint64_t *kept_keys, uint32_t *kept_values,
                               int *kept, int count, cudaStream_t)
{
    if (!scratch)
        return answer(&bytes, size_t(1));
    if (!keys)
        return cudaErrorInvalidConfiguration;
    *kept = 0;
    for (int i = 0; i < count; i++) {
        if (i == 0 || keys[i] != keys[i - 1]) {
            kept_keys[*kept] = keys[i];
            kept_values[(*kept)++] = values[i];
        }
    }
    return cudaSuccess;
}

} // namespace cub::DeviceSelect

#endif
