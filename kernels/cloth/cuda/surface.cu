// Cloths with surface contact, all in one launch. A worker is a block.
#define TREADLE_SOME_TAKE_LAPS
#include "cloth/cuda/substep_loops.cuh"
#include "cloth/cuda/tiles.cuh"
#include "cloth/frame.h"
#include "cloth/surface/frame.h"
#include "core/cuda/stamp.cuh"

namespace treadle {

// Cloths here use none of what surface contact replaces.
constexpr Features kSurfaceMask = kFull & ~(kCulledColliders | kContactMass | kSelfCollision |
                                            kVirtualParticles | kSolids | kCapsuleBounds);

using IslandBlocks = BlocksAt<1>;

struct Crew : SomeBlocks<ManyBlocks> {
    const SurfaceLaunch* launch;
    const FrameInput* frame;

    TREADLE_INLINE void run(SurfaceStage which, SurfaceMember& member, int number) const;
};

// What a block keeps while it works on one cloth, substep after substep.
struct BlockCloth {
    const SurfaceMember *joined, *staged;
    const ClothRecord* cloth;
    WorkingState work;
    FramePlan plan;
    Row* tile_rows;

    static TREADLE_INLINE BlockCloth& get() {
        __shared__ BlockCloth own;
        return *hold_shared(&own);
    }
};

TREADLE_INLINE bool has_room_for_tiles(const ClothRecord& cloth) {
    return cloth.tiles.count && cloth.tiles.rows <= kSurfaceBlockRows;
}

// In shared memory, where the positions fit: whole, or tile by tile.
TREADLE_INLINE void solve_crew_links(Crew& crew, const ClothRecord& cloth, Row* particles) {
    extern __shared__ Row local[];
    const int count = cloth.fabric.particle_count;
    const auto copy = [&](auto& team, const Row* from, Row* to) {
        team.for_each_single(count, [&](int index) { to[index] = from[index]; });
    };
    if (crew.is_shared && has_room_for_tiles(cloth)) {
        Row* solved = BlockCloth::get().tile_rows;
        TileTeam(cloth, local)
            .solve_all(particles, solved, [&](auto& block, const LinkTable& table, Row* rows) {
                solve_links(block, cloth, table, rows);
            });
        copy(crew, solved, particles);
    } else if (count > kSurfaceBlockRows) {
        return solve_links(crew, cloth, links_of(cloth.fabric), particles);
    } else if (!crew.is_shared || ManyBlocks::member() == 0) {
        OneBlock block;
        copy(block, particles, local), block.sync();
        solve_links(block, cloth, links_of(cloth.fabric), local);
        copy(block, local, particles);
    }
    crew.sync();
}

TREADLE_OUTLINE void stage_cloth(const ClothJob& job, const SurfaceMember& member, bool is_settled) {
    __syncthreads();
    const ClothRecord& cloth = stage(&member.cloth);
    if (threadIdx.x == 0) {
        const int count = cloth.fabric.particle_count;
        BlockCloth& own = BlockCloth::get();
        own = {own.joined,  is_settled ? &member : nullptr,
               &cloth,      working_state(job.scratch, job.scratch + count, count, job),
               member.plan, job.tile_rows};
    }
    __syncthreads();
}

TREADLE_OUTLINE void run_substep(Crew crew, int number, bool is_new_cloth) {
    const BlockCloth& own = BlockCloth::get();
    const ClothRecord& cloth = *hold_shared(own.cloth);
    const Substep step{cloth, own.work, own.plan.clock, number, own.plan.features | kSurface, crew.frame};
    start_particles<kSurfaceMask>(crew, step, shared_forces(step, is_new_cloth));
    solve_constraints<kSurfaceMask>(crew, step, [&] { solve_crew_links(crew, cloth, own.work.particles); });
    end_particles<kSurfaceMask>(crew, step);
}

TREADLE_OUTLINE void finish_substep(Crew crew, int number) {
    const BlockCloth& own = BlockCloth::get();
    after_end<kSurfaceMask>(crew,
                            {*own.cloth, own.work, own.plan.clock, number, own.plan.features, crew.frame});
}

TREADLE_OUTLINE void run_rare_stage(Crew crew, SurfaceStage which, SurfaceMember& member) {
    const BlockCloth& own = BlockCloth::get();
    const ClothRecord& cloth = *hold_shared(own.cloth);
    const ClothJob& job = crew.launch->jobs[member.job];
    if (which == SurfaceStage::kLookAhead) {
        const Outlook outlook = look_ahead(crew, cloth, own.work, *crew.frame);
        if (crew.leads()) member.outlook = outlook;
    } else if (which == SurfaceStage::kBegin) {
        FramePlan plan{};
        const bool has_begun =
            begin_frame<kFull>(crew, job, cloth, own.work, *crew.frame, member.outlook, plan);
        crew.sync();
        if (crew.leads()) member.plan = plan, member.has_begun = has_begun;
    } else {
        end_frame<kFull>(crew, job, cloth, own.work, *crew.frame, own.plan);
    }
    crew.sync();
}

TREADLE_INLINE void Crew::run(SurfaceStage which, SurfaceMember& member, int number) const {
    const bool is_new_cloth = BlockCloth::get().staged != &member;
    if (is_new_cloth) stage_cloth(launch->jobs[member.job], member, which == SurfaceStage::kSubstep);
    if (number > 0 && (BlockCloth::get().plan.features & kPushes)) finish_substep(*this, number - 1);
    which == SurfaceStage::kSubstep ? run_substep(*this, number, is_new_cloth)
                                    : run_rare_stage(*this, which, member);
}

struct Blocks {
    const SurfaceLaunch& launch;
    const FrameInput& frame;

    TREADLE_INLINE int worker() const { return blockIdx.x; }

    TREADLE_INLINE IslandBlocks join(unsigned long long* arrivals, int member, int members) const {
        __syncthreads();
        if (threadIdx.x == 0) BlockCloth::get() = {};
        return {arrivals, member, members};
    }

    // A block that shares a cloth has no other, so it joins that team only once.
    TREADLE_INLINE Crew crew(SurfaceMember& member, int rank, int count) const {
        extern __shared__ Row local[];
        if (count > 1 && BlockCloth::get().joined != &member) {
            const TileTeam team(member.arrivals, rank, count, member.cloth, local);
            if (threadIdx.x == 0) BlockCloth::get().joined = &member;
            __syncthreads();
        }
        return {SomeBlocks<ManyBlocks>(count > 1), &launch, &frame};
    }

    TREADLE_INLINE const IslandView& keep(const IslandView& view) const {
        __shared__ IslandView kept;
        if (threadIdx.x == 0) kept = view;
        __syncthreads();
        return kept;
    }
};

}  // namespace treadle

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kSurfaceBlock)
    simulate_surface_cloths(const __grid_constant__ SurfaceLaunch launch,
                            const __grid_constant__ FrameInput frame) {
    Blocks device{launch, frame};
    simulate_surfaces(device, launch, frame);
}
