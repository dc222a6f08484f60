// What the cloth kernels share. Each block takes one job and runs every substep of the frame.
// The kernels are in several files so that they compile side by side.
#pragma once

#include "cuda/teams.cuh"
#include "physics/cloth_frame.h"

namespace treadle {

// A block that has a multiprocessor to itself would wait for each of these in turn, so it asks for all at
// once.
__device__ inline void warm_cache(const ClothRecord& cloth) {
    constexpr int kSectorBytes = 32, kMostBytes = 96 << 10;
    unsigned multiprocessors, unused = 0;
    asm("mov.u32 %0, %%nsmid;" : "=r"(multiprocessors));
    const FabricRecord& fabric = cloth.fabric;
    if (gridDim.x > multiprocessors || !fabric.short_links ||
        fabric.link_count > kMostBytes / sizeof(ShortLink))
        return;
    const auto touch = [&](const void* start, int bytes) {
#pragma unroll 4
        for (int offset = threadIdx.x * kSectorBytes; offset < bytes; offset += blockDim.x * kSectorBytes)
            unused |= __ldca(reinterpret_cast<const unsigned*>(static_cast<const char*>(start) + offset));
    };
    const int by_particle = sizeof(int) * fabric.particle_count;
    touch(fabric.vertex_of_particle, by_particle), touch(fabric.particle_of_vertex, by_particle);
    touch(cloth.pins.anchors, by_particle), touch(cloth.pins.tether_lengths, by_particle);
    touch(fabric.colour_starts, sizeof(int) * fabric.first_colours[kConstraintKinds]);
    touch(fabric.short_links, sizeof(ShortLink) * fabric.link_count);
    if (unused == 0x9e3779b9u) __nanosleep(0);  // a use, or the loads would be dropped
}

// `local` is the block's shared memory, if the job's residence uses any.
__device__ __forceinline__ WorkingState state_of(const ClothJob& job, Residence residence, Row* local,
                                                 int count) {
    Row* particles = residence == kNothingLocal ? job.scratch : local;
    return working_state(particles, residence == kPositionsLocal ? job.scratch : particles + count, count,
                         job);
}

template <bool Elaborate>
__device__ __forceinline__ void simulate_as_team(const ClothJob& job, const FrameInput& frame) {
    const ClothRecord& cloth = stage(job.cloth);
    ManyBlocks team(job.arrivals, job.member, job.members);
    simulate_cloth<Elaborate>(team, cloth, state_of(job, kNothingLocal, nullptr, cloth.fabric.particle_count),
                              frame);
}

}  // namespace treadle
