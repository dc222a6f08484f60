// Cloths with any features, a team of blocks for each.
#include "cloth/cuda/full_tiles.cuh"
#include "cloth/cuda/job.cuh"

namespace treadle {

// For features that need the whole team's barriers. Only the links are solved in tiles, from one array of
// positions into the other.
TREADLE_INLINE void run_with_barriers(TileTeam& team, const Substep& first, WorkingState& work, Row* other) {
    const ClothRecord& cloth = first.cloth;
    const auto solve_all_links = [&] {
        if (!cloth.tiles.count) return solve_links(team, cloth, links_of(cloth.fabric), work.particles);
        team.solve_all(work.particles, other, [&](auto& block, const LinkTable& table, Row* rows) {
            solve_links(block, cloth, table, rows);
        });
        Row* solved = other;
        other = work.particles, work.anchors = work.particles = solved;
    };
    TREADLE_ROLLED
    for (int number = 0; number < first.clock.substeps; ++number) {
        const Substep step = first.numbered(number);
        start_particles<kFull>(team, step);
        solve_constraints<kFull>(team, step, solve_all_links);
        end_particles<kFull>(team, step);
    }
}

}  // namespace treadle

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kTeamBlock)
    simulate_large_full_cloths(const ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    WorkingState work = state_of(job, kNothingLocal, nullptr, cloth.fabric.particle_count);
    TileTeam team(job, cloth, hold_shared(local));
    simulate_cloth<kFull>(team, job, cloth, work, frame, [&](const FramePlan& plan) {
        const Substep first{cloth, work, plan.clock, 0, plan.features, &frame};
        if (!FullTiles::can_run(cloth, plan.features))
            return run_with_barriers(team, first, work, job.tile_rows);
        FullTiles(team, first, work, job.tile_rows).run();
    });
}
