// Cloths with any features, a team of blocks for each. Each loop over the substeps is a function of its own,
// so that it has all the registers. It returns the array in which the positions have ended.
#include "cloth/cuda/full_tiles.cuh"
#include "cloth/cuda/job.cuh"
#include "core/cuda/stamp.cuh"

namespace treadle {

// For features that need the whole team's barriers. Only the links are solved in tiles, from one array of
// positions into the other.
TREADLE_OUTLINE Row* run_with_barriers(const ClothRecord* staged, Row* other) {
    extern __shared__ Row local[];
    const ClothRecord& cloth = *hold_shared(staged);
    TileTeam team(cloth, hold_shared(local));
    WorkingState work = BlockFrame::get().work;
    const auto solve_all_links = [&] {
        if (!cloth.tiles.count) return solve_links(team, cloth, links_of(cloth.fabric), work.particles);
        team.solve_all(work.particles, other, [&](auto& block, const LinkTable& table, Row* rows) {
            solve_links(block, cloth, table, rows);
        });
        Row* solved = other;
        other = work.particles, work.anchors = work.particles = solved;
    };
    TREADLE_ROLLED
    for (int number = 0; number < BlockFrame::get().plan.clock.substeps; ++number) {
        const Substep step = BlockFrame::get().substep(cloth, work, number);
        start_particles<kFull>(team, step, shared_forces(step));
        solve_constraints<kFull>(team, step, solve_all_links);
        end_particles<kFull>(team, step);
    }
    return work.particles;
}

template <Features Mask>
TREADLE_OUTLINE Row* run_in_tiles(const ClothRecord* staged, Row* tile_rows) {
    extern __shared__ Row local[];
    const ClothRecord& cloth = *hold_shared(staged);
    TileTeam team(cloth, hold_shared(local));
    const BlockFrame& own = BlockFrame::get();
    return FullTiles<Mask>(team, own.substep(cloth, own.work, 0), tile_rows).run();
}

TREADLE_INLINE Row* run_substeps(const ClothRecord& cloth, Row* tile_rows) {
    constexpr Features kAnyInTiles = ~(kShared | kAttachments), kDressedInTiles = kDressed & kAnyInTiles;
    const Features features = BlockFrame::get().plan.features;
    const bool in_tiles =
        cloth.tiles.count && !(features & ~kAnyInTiles) && (cloth.tiles.triangles || !(features & kAir));
    if (!in_tiles) return run_with_barriers(&cloth, tile_rows);
    if (threadIdx.x == 0) BlockFrame::get().work.anchors = anchors_in(tile_rows, cloth);
    __syncthreads();
    if ((features & ~kWindy) == kLongLinks) return run_in_tiles<kWindy | kLongLinks>(&cloth, tile_rows);
    return features & ~kDressedInTiles ? run_in_tiles<kAnyInTiles>(&cloth, tile_rows)
                                       : run_in_tiles<kDressedInTiles>(&cloth, tile_rows);
}

}  // namespace treadle

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kTeamBlock)
    simulate_large_full_cloths(const ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    const WholeLaunch whole;
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    const WorkingState work = state_of(job, kNothingLocal, nullptr, cloth.fabric.particle_count);
    const TileTeam joined(job, cloth, hold_shared(local));
    simulate_full_cloth(
        job, cloth, work, frame, [] { return ManyBlocks(); },
        [&] {
            Row* particles = run_substeps(cloth, job.tile_rows);
            __syncthreads();
            if (threadIdx.x == 0) BlockFrame::get().work.particles = particles;
            __syncthreads();
        });
}
