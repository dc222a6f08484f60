// The entry points of a solver that meets others, on either device. Its namespace has `publish`, `take` and
// `carry`, and its meeting.cpp and meeting.cu each say TREADLE_MEETING_KERNELS(that namespace).
#pragma once

#include "deformable/meeting.h"

#ifdef __CUDACC__
// A block for each item.
#define TREADLE_PIECE_KERNEL(verb, solver)                                           \
    extern "C" __global__ void __launch_bounds__(treadle::kMeetingBlock)             \
        verb##_##solver(treadle::PieceRange range, treadle::DeformableFrame frame) { \
        treadle::OneBlock team;                                                      \
        treadle::solver::verb(team, range, range.first + blockIdx.x, frame);         \
    }

#define TREADLE_CARRY_KERNEL(solver)                                                                         \
    extern "C" __global__ void __launch_bounds__(treadle::kSurveyBlock)                                      \
        carry_##solver(treadle::CarryLaunch items, treadle::DeformableFrame frame) {                         \
        treadle::WholeGrid().for_each_single(items.count,                                                    \
                                             [&](int slot) { treadle::solver::carry(items, slot, frame); }); \
    }
#else
#include "deformable/teams.h"

namespace treadle {

template <class Items>
struct ItemsAndFrame {
    Items items;
    DeformableFrame frame;
};

}  // namespace treadle

// A job for each item.
#define TREADLE_PIECE_KERNEL(verb, solver)                                               \
    extern "C" void treadle_##verb##_##solver(const void* arguments, int job, int) {     \
        const auto& [range, frame] =                                                     \
            *static_cast<const treadle::ItemsAndFrame<treadle::PieceRange>*>(arguments); \
        treadle::LoneTeam team;                                                          \
        treadle::solver::verb(team, range, range.first + job, frame);                    \
    }

#define TREADLE_CARRY_KERNEL(solver)                                                               \
    extern "C" void treadle_carry_##solver(const void* arguments, int, int) {                      \
        const auto& [items, frame] =                                                               \
            *static_cast<const treadle::ItemsAndFrame<treadle::CarryLaunch>*>(arguments);          \
        for (int slot = 0; slot < items.count; ++slot) treadle::solver::carry(items, slot, frame); \
    }
#endif

#define TREADLE_MEETING_KERNELS(solver) \
    TREADLE_PIECE_KERNEL(publish, solver) TREADLE_PIECE_KERNEL(take, solver) TREADLE_CARRY_KERNEL(solver)
