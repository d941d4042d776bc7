/* CUB's stable sort of pairs, for the emulator. */
#ifndef TESTS_EMULATOR_CUB_DEVICE_RADIX_SORT_CUH
#define TESTS_EMULATOR_CUB_DEVICE_RADIX_SORT_CUH
#include <cuda_runtime.h>

#include <numeric>

namespace cub::DeviceRadixSort
{

inline cudaError_t SortPairs(void *scratch, size_t &bytes, const uint64_t *keys,
                             uint64_t *sorted_keys, const uint32_t *values, uint32_t *sorted_values,
                             int count, int first_bit, int end_bit, cudaStream_t)
{
    if (!scratch)
        return answer(&bytes, count * sizeof(int));
    const auto digits = [&](int i) {
        return keys[i] << (64 - end_bit) >> (64 - end_bit + first_bit);
    };
    int *order = static_cast<int *>(scratch);
    std::iota(order, order + count, 0);
    std::stable_sort(order, order + count, [&](int a, int b) { return digits(a) < digits(b); });
    for (int i = 0; i < count; i++) {
        sorted_keys[i] = keys[order[i]];
        sorted_values[i] = values[order[i]];
    }
    return cudaSuccess;
}

} // namespace cub::DeviceRadixSort

#endif
