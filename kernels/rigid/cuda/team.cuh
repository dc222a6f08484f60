// What the rigid kernels share. Those of a step's graph read the step from where `bound_bodies` has put it.
#pragma once

#include "core/cuda/teams.cuh"
#include "core/search.h"
#include "cuda/warp_maths.cuh"

namespace treadle {

constexpr int kRigidBlock = 128;

struct WarpSearch {
    template <class Score>
    static TREADLE_INLINE Best best(int count, Score score) {
        const Best own = LoneSearch::best(count, score, warp::lane(), kWarpSize);
        const int winner = warp::max_lane(own.score);
        return {__shfl_sync(kWholeWarp, own.index, winner), __shfl_sync(kWholeWarp, own.score, winner)};
    }

    // All lanes of a warp call body(index) together.
    template <class Body>
    static TREADLE_INLINE void share_out(const Threads& team, int count, Body body) {
        for (int index = team.rank / kWarpSize; index < count; index += team.count / kWarpSize) body(index);
    }

    // No lane is still reading what the leader then writes.
    static TREADLE_INLINE bool leads() {
        __syncwarp();
        return warp::lane() == 0;
    }
};

}  // namespace treadle
