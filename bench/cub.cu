// CUB's scan and sort, to time beside ours. Given no scratch memory, each only says how much it needs.
#include <cub/cub.cuh>

extern "C" int cub_scan(void* scratch, size_t* bytes, unsigned* data, int count, cudaStream_t stream) {
    return cub::DeviceScan::ExclusiveSum(scratch, *bytes, data, data, count, stream);
}

extern "C" int cub_sort(void* scratch, size_t* bytes, const unsigned* keys, unsigned* sorted_keys,
                        const unsigned* values, unsigned* sorted_values, int count, int bits,
                        cudaStream_t stream) {
    return cub::DeviceRadixSort::SortPairs(scratch, *bytes, keys, sorted_keys, values, sorted_values, count,
                                           0, bits, stream);
}
