// Every thread records what it was given back, so that the tests see all 32 lanes.
#include "cuda/warp_maths.cuh"

namespace warp = treadle::warp;
using Vector = treadle::Vec3<float>;

constexpr int kLargestBlock = 96;

__device__ int rank_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
__device__ int rank() { return blockIdx.x * blockDim.x * blockDim.y * blockDim.z + rank_in_block(); }

// Delays each lane by a different time, to break any lock-step that the code might lean on.
__device__ void stagger() { __nanosleep(rank() * 7 % 5 * 100); }

extern "C" __global__ void indices(int* lane, int* next, int* previous) {
    const int i = rank();
    lane[i] = warp::lane();
    next[i] = warp::next_index(i % 3);
    previous[i] = warp::previous_index(i % 3);
}

extern "C" __global__ void products(const float* a, const float* b, float* dot, float* cross) {
    const int i = rank();
    dot[i] = warp::dot(a[i], b[i]);
    cross[i] = warp::cross(a[i], b[i]);
}

extern "C" __global__ void lengths(const float* a, float* magnitude, float* unit) {
    const int i = rank();
    magnitude[i] = warp::magnitude(a[i]);
    unit[i] = warp::normalise(a[i]);
}

extern "C" __global__ void broadcasts(const float* a, const int* vector, float* whole, float* x) {
    const int i = rank();
    whole[i] = warp::broadcast_vector(a[i], vector[i]);
    x[i] = warp::broadcast_x(a[i], vector[i]);
}

extern "C" __global__ void dots_with_lanes(const Vector* a, const Vector* whole, const float* spread,
                                           const int* source, float* with_whole, float* with_spread) {
    const int i = rank();
    with_whole[i] = warp::dot_with_lane(a[i], whole[i], source[i]);
    with_spread[i] = warp::dot_with_lane(a[i], spread[i], source[i]);
}

extern "C" __global__ void flags(const bool* flag, const unsigned* vectors, unsigned* packed, int* all,
                                 int* any, int* masked_all, int* masked_any) {
    const int i = rank();
    packed[i] = warp::pack_flags(flag[i]);
    all[i] = warp::all_flags(flag[i]);
    any[i] = warp::any_flag(flag[i]);
    masked_all[i] = warp::all_flags(flag[i], vectors[i / 32]);
    masked_any[i] = warp::any_flag(flag[i], vectors[i / 32]);
}

extern "C" __global__ void searches(const float* value, int* min, int* max, int* min4, int* max4) {
    const int i = rank();
    min[i] = warp::min_lane(value[i]);
    max[i] = warp::max_lane(value[i]);
    min4[i] = warp::min_lane_of_four(value[i]);
    max4[i] = warp::max_lane_of_four(value[i]);
}

extern "C" __global__ void masked_searches(const float* value, const unsigned* lanes, int* min, int* max,
                                           int* min4, int* max4) {
    const int i = rank();
    min[i] = warp::min_lane(value[i], lanes[i / 32]);
    max[i] = warp::max_lane(value[i], lanes[i / 32]);
    min4[i] = warp::min_lane_of_four(value[i], lanes[i / 32]);
    max4[i] = warp::max_lane_of_four(value[i], lanes[i / 32]);
}

extern "C" __global__ void loads(const float* rows, float* vector, float* quaternion, float* rotation,
                                 float* position) {
    const int i = rank();
    const float* row = rows + i / 4 * 7;
    vector[i] = warp::load_vector(row);
    quaternion[i] = warp::load_quaternion(row);
    const warp::Transform transform = warp::load_transform(row);
    rotation[i] = transform.rotation;
    position[i] = transform.position;
}

extern "C" __global__ void stores(const float* a, const unsigned* vectors, float* all, float* masked,
                                  float* branched) {
    const int i = rank(), row = i / 4 * 4;
    warp::store_vector(all + row, a[i]);
    warp::store_vector(masked + row, a[i], vectors[i / 32]);
    if (row % 3 == 0) warp::store_vector(branched + row, a[i]);
}

// Each vector stores `a` and loads its neighbour's, then the chosen ones overwrite theirs with `b` and all
// load again. The only synchronisation is that of the stores.
template <int Floats, class Value, class Store, class Load>
__device__ void exchange(const Value* a, const Value* b, const unsigned* vectors, Value* first, Value* second,
                         Store store, Load load) {
    __shared__ float slots[kLargestBlock / 4][Floats];
    const int i = rank(), own = rank_in_block() / 4, neighbour = own ^ 5;
    stagger();
    store(slots[own], a[i], 0xff);
    stagger();
    first[i] = load(slots[neighbour]);
    store(slots[own], b[i], vectors[i / 32]);
    second[i] = load(slots[neighbour]);
}

extern "C" __global__ void shared_vectors(const float* a, const float* b, const unsigned* vectors,
                                          float* first, float* second) {
    exchange<3>(a, b, vectors, first, second, warp::store_shared_vector, warp::load_vector);
}

extern "C" __global__ void shared_quaternions(const float* a, const float* b, const unsigned* vectors,
                                              float* first, float* second) {
    exchange<4>(a, b, vectors, first, second, warp::store_shared_quaternion, warp::load_quaternion);
}

extern "C" __global__ void shared_transforms(const warp::Transform* a, const warp::Transform* b,
                                             const unsigned* vectors, warp::Transform* first,
                                             warp::Transform* second) {
    exchange<7>(a, b, vectors, first, second, warp::store_shared_transform, warp::load_transform);
}
