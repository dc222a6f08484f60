// Vector maths across a warp, which holds eight vectors: lanes 4v to 4v + 3 have x, y, z and w of vector v,
// one float each. Operations on 3-vectors ignore w, and give it zero when their result is a 3-vector.
// All 32 lanes must make each call together, unless its comment says otherwise. Blocks may have any shape.
#pragma once

#include "core/cuda/lanes.cuh"
#include "core/vec3.h"

namespace treadle::warp {

// Any lanes may call these three. The indices are 0, 1 or 2.
TREADLE_INLINE int next_index(int index) { return index == 2 ? 0 : index + 1; }
TREADLE_INLINE int previous_index(int index) { return index == 0 ? 2 : index - 1; }
TREADLE_INLINE int lane() {
    int index;
    asm("mov.u32 %0, %%laneid;" : "=r"(index));
    return index;
}

namespace detail {

constexpr int kVectorLanes = 4;
constexpr unsigned kEveryVector = 0xffu;

TREADLE_INLINE int own_vector() { return lane() / kVectorLanes; }
TREADLE_INLINE int own_component() { return lane() % kVectorLanes; }
TREADLE_INLINE bool holds_xyz() { return own_component() < 3; }
TREADLE_INLINE bool has_bit(unsigned bits, int index) { return (bits >> index) & 1; }

TREADLE_INLINE float component_of(float a, int vector, int component) {
    return __shfl_sync(kWholeWarp, a, vector * kVectorLanes + component);
}

TREADLE_INLINE Vec3<float> gather(float a, int vector = own_vector()) {
    return {component_of(a, vector, 0), component_of(a, vector, 1), component_of(a, vector, 2)};
}

// A power of two, so that scaling is exact, which keeps the squared length from overflowing or vanishing.
TREADLE_INLINE float safe_scale(Vec3<float> a) {
    const float largest = fmaxf(fabsf(a.x), fmaxf(fabsf(a.y), fabsf(a.z)));
    return largest > 0x1p40f ? 0x1p-90f : largest < 0x1p-40f ? 0x1p90f : 1.0f;
}

// Searches each run of `Width` lanes. Masked lanes become NaN, which fminf skips and nothing equals.
template <int Width>
TREADLE_INLINE int min_lane_of(float value, unsigned lanes) {
    const float candidate = has_bit(lanes, lane()) ? value : __int_as_float(0x7fffffff);
    float least = candidate;
#pragma unroll
    for (int distance = 1; distance < Width; distance *= 2) {
        least = fminf(least, __shfl_xor_sync(kWholeWarp, least, distance));
    }
    const unsigned own_run = (kWholeWarp >> (kWarpSize - Width)) << (lane() / Width * Width);
    return __ffs(__ballot_sync(kWholeWarp, candidate == least) & own_run) - 1;
}

template <int Components>
TREADLE_INLINE void store(float* to, float a, unsigned vectors) {
    if (own_component() < Components && has_bit(vectors, own_vector())) to[own_component()] = a;
}

}  // namespace detail

// Arithmetic. A scalar result reaches all four lanes of its vector.

TREADLE_INLINE float dot(float a, float b) { return treadle::dot(detail::gather(a), detail::gather(b)); }

TREADLE_INLINE float cross(float a, float b) {
    using namespace detail;
    const int vector = own_vector(), axis = holds_xyz() ? own_component() : 0;
    const int next = next_index(axis), previous = previous_index(axis);
    // Never fused: both products must round alike for a vector crossed with itself to be zero.
    const float forward = __fmul_rn(component_of(a, vector, next), component_of(b, vector, previous));
    const float backward = __fmul_rn(component_of(a, vector, previous), component_of(b, vector, next));
    return holds_xyz() ? forward - backward : 0.0f;
}

TREADLE_INLINE float magnitude(float a) {
    const Vec3<float> whole = detail::gather(a);
    const float scale = detail::safe_scale(whole);
    return length(whole * scale) / scale;
}

// Zero stays zero. Every other finite vector, however short or long, gets unit length.
TREADLE_INLINE float normalise(float a) {
    const Vec3<float> whole = detail::gather(a);
    const float scale = detail::safe_scale(whole), scaled_length = length(whole * scale);
    return detail::holds_xyz() && scaled_length != 0.0f ? a * scale / scaled_length : 0.0f;
}

// Reading other lanes. Each lane may name a different source.

TREADLE_INLINE float broadcast_vector(float a, int vector) {
    return detail::component_of(a, vector, detail::own_component());
}

TREADLE_INLINE float broadcast_x(float a, int vector) { return detail::component_of(a, vector, 0); }

// This lane's whole vector `a`, dotted with the whole vector `b` of lane `source`.
TREADLE_INLINE float dot_with_lane(Vec3<float> a, Vec3<float> b, int source) {
    return treadle::dot(a, {__shfl_sync(kWholeWarp, b.x, source), __shfl_sync(kWholeWarp, b.y, source),
                            __shfl_sync(kWholeWarp, b.z, source)});
}

// The same, with the four-lane vector `b` that lane `source` is part of.
TREADLE_INLINE float dot_with_lane(Vec3<float> a, float b, int source) {
    return treadle::dot(a, detail::gather(b, source / detail::kVectorLanes));
}

// Flags. A vector's flag is that of its x lane, and vector v has bit v of the result and of `vectors`.

TREADLE_INLINE unsigned pack_flags(bool flag) {
    const int fetched = __shfl_sync(kWholeWarp, int(flag), lane() * detail::kVectorLanes);
    return __ballot_sync(kWholeWarp, fetched) & detail::kEveryVector;
}

TREADLE_INLINE bool any_flag(bool flag, unsigned vectors = detail::kEveryVector) {
    return (pack_flags(flag) & vectors) != 0;
}

TREADLE_INLINE bool all_flags(bool flag, unsigned vectors = detail::kEveryVector) {
    return !any_flag(!flag, vectors);
}

// Searches among the lanes whose bit is set in `lanes`. Ties, -0.0 with 0.0 too, go to the lowest lane.
// NaN never wins, and the result is -1 when there is nothing else.

TREADLE_INLINE int min_lane(float value, unsigned lanes = kWholeWarp) {
    return detail::min_lane_of<kWarpSize>(value, lanes);
}

TREADLE_INLINE int max_lane(float value, unsigned lanes = kWholeWarp) { return min_lane(-value, lanes); }

TREADLE_INLINE int min_lane_of_four(float value, unsigned lanes = kWholeWarp) {
    return detail::min_lane_of<detail::kVectorLanes>(value, lanes);
}

TREADLE_INLINE int max_lane_of_four(float value, unsigned lanes = kWholeWarp) {
    return min_lane_of_four(-value, lanes);
}

// Memory. A vector's four lanes pass one address, and only the vectors whose bit is set in `vectors` store.

// In memory, seven floats: the quaternion's x, y, z and w, then the position.
struct Transform {
    float rotation, position;
};

// These four take shared or global memory. They do not synchronise, so any lanes may call them.

TREADLE_INLINE float load_vector(const float* from) {
    return detail::holds_xyz() ? from[detail::own_component()] : 0.0f;
}

TREADLE_INLINE float load_quaternion(const float* from) { return from[detail::own_component()]; }

TREADLE_INLINE Transform load_transform(const float* from) {
    return {load_quaternion(from), load_vector(from + 4)};
}

TREADLE_INLINE void store_vector(float* to, float a, unsigned vectors = detail::kEveryVector) {
    detail::store<3>(to, a, vectors);
}

// Lanes do not run in lock-step, so these wait twice: for the warp to finish with the old contents, and for
// the new ones to be visible to it.

TREADLE_INLINE void store_shared_vector(float* to, float a, unsigned vectors = detail::kEveryVector) {
    __syncwarp();
    store_vector(to, a, vectors);
    __syncwarp();
}

TREADLE_INLINE void store_shared_quaternion(float* to, float a, unsigned vectors = detail::kEveryVector) {
    __syncwarp();
    detail::store<4>(to, a, vectors);
    __syncwarp();
}

TREADLE_INLINE void store_shared_transform(float* to, Transform a, unsigned vectors = detail::kEveryVector) {
    __syncwarp();
    detail::store<4>(to, a.rotation, vectors);
    store_vector(to + 4, a.position, vectors);
    __syncwarp();
}

}  // namespace treadle::warp
