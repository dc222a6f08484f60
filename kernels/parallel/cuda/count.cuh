// How many elements a launch works on, and how it reports what only the device can check.
#pragma once

namespace treadle {

enum FaultKind : unsigned { kNoFault, kCountTooLarge, kIndexOutOfRange };

struct Fault {
    FaultKind kind;
    unsigned limit;
    long long value;
};

struct Count {
    const int* on_device;  // if null, `limit` is the count
    Fault* fault;
    unsigned limit;
};

// Keeps the first fault until the host has read it.
__device__ inline void report(Fault* fault, FaultKind kind, long long value, unsigned limit) {
    if (atomicCAS(reinterpret_cast<unsigned*>(&fault->kind), kNoFault, kind) == kNoFault) {
        fault->value = value;
        fault->limit = limit;
    }
}

// A count past the limit is reported and taken as zero, which leaves the data as it was.
__device__ inline unsigned resolve(const Count& count) {
    if (!count.on_device) return count.limit;
    const int asked = *count.on_device;
    if (static_cast<unsigned>(asked) <= count.limit) return asked;
    if (blockIdx.x == 0 && threadIdx.x == 0) report(count.fault, kCountTooLarge, asked, count.limit);
    return 0;
}

}  // namespace treadle
