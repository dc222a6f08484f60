// Sums of floats that have the same bits for any team, on either device.
#pragma once

#include "core/vec3.h"

#ifdef __CUDACC__
#include "core/cuda/lanes.cuh"
#endif

namespace treadle {

// Shares out finish(item, sums). Its `Count` sums start at zero, and add(item, index, sums) is called for
// each index from starts[item] to starts[item + 1]. The indices are dealt to `Parts` partial sums, which are
// then added in a tree. A GPU gives each part a thread, so `Parts` must divide a warp.
template <int Parts, int Count, class Team, class Add, class Finish>
TREADLE_INLINE void for_each_sum(Team& team, const int* starts, int items, Add add, Finish finish) {
    const auto plus = [](Vec4<float> a, Vec4<float> b) { return Vec4<float>{a.xyz + b.xyz, a.w + b.w}; };
#ifdef __CUDACC__
    const int in_whole_warps = (items * Parts + kWarpSize - 1) / kWarpSize * kWarpSize;
    team.for_each_single(in_whole_warps, [&](int slot) {
        const int item = slot / Parts, part = slot % Parts;
        Vec4<float> sums[Count] = {};
        if (item < items) {
#pragma unroll 4
            for (int index = starts[item] + part, end = starts[item + 1]; index < end; index += Parts)
                add(item, index, sums);
        }
        for (int apart = Parts / 2; apart > 0; apart /= 2) {
            const auto other = [&](float value) { return __shfl_down_sync(kWholeWarp, value, apart); };
            TREADLE_UNROLL
            for (Vec4<float>& sum : sums)
                sum = plus(sum, {{other(sum.xyz.x), other(sum.xyz.y), other(sum.xyz.z)}, other(sum.w)});
        }
        if (part == 0 && item < items) finish(item, sums);
    });
#else
    team.for_each_single(items, [&](int item) {
        Vec4<float> sums[Parts][Count] = {};
        for (int first = starts[item], end = starts[item + 1], index = first; index < end; ++index)
            add(item, index, sums[unsigned(index - first) % Parts]);
        for (int apart = Parts / 2; apart > 0; apart /= 2) {
            for (int part = 0; part < apart; ++part) {
                for (int sum = 0; sum < Count; ++sum)
                    sums[part][sum] = plus(sums[part][sum], sums[part + apart][sum]);
            }
        }
        finish(item, sums[0]);
    });
#endif
}

}  // namespace treadle
