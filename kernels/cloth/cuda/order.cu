// Keys that put a large set of points along a Z curve, so that a warp's threads share their neighbours.
#include "cloth/local_frame.h"

using namespace treadle;

constexpr int kBitsPerAxis = 8;  // the curve repeats beyond that, which only costs some locality

__device__ unsigned z_curve(Vec3<float> point, float distance) {
    const auto spread = [&](float place) {
        const unsigned cell = __float2int_rd(0.5f * place / distance);
        unsigned bits = 0;
        for (int bit = 0; bit < kBitsPerAxis; ++bit) bits |= (cell >> bit & 1) << 3 * bit;
        return bits;
    };
    return spread(point.x) << 2 | spread(point.y) << 1 | spread(point.z);
}

// Each cloth's particles stay together, in its own part of the order.
extern "C" __global__ void key_particles(OrderRequest request, FrameInput frame) {
    const int entry = blockIdx.x * blockDim.x + threadIdx.x;
    if (entry >= request.entries.count) return;
    const int owner = request.entries.owners[entry], particle = entry - request.entries.firsts[owner];
    const ClothRecord& cloth = *request.entries.cloths[owner];
    const ClothOutput last = last_output(cloth, frame);
    const Vec3<float> point = last.status->started ? last.positions[cloth.fabric.vertex_of_particle[particle]]
                                                   : unpack(cloth.pins.rest[particle]).xyz;
    request.keys[entry] = owner << 3 * kBitsPerAxis | z_curve(point, cloth.settings.self_collision_distance);
    request.order[entry] = particle;
}

// The vertices of all cloths are sorted together, by their positions in the frame just made.
extern "C" __global__ void key_vertices(OrderRequest request, FrameInput frame) {
    const int entry = blockIdx.x * blockDim.x + threadIdx.x;
    if (entry >= request.entries.count) return;
    const int owner = request.entries.owners[entry];
    const ClothOutput next = next_output(*request.entries.cloths[owner], frame);
    const Vec3<float> point = seen_from(request.entries.cloths[0]->settings.pose, next.status->to.pose,
                                        next.positions[entry - request.entries.firsts[owner]]);
    request.keys[entry] = z_curve(point, request.distance);
    request.order[entry] = entry;
}
