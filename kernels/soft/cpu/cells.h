// One CPU thread's share of the cells' forces: the part of a frame that is compiled for each instruction set.
#pragma once

#include "core/cpu/pack.h"
#include "soft/motion.h"

namespace treadle::soft {

using StrainShare = void(const Body& body, const Material& material, int member, int members);
StrainShare strain_share_avx2, strain_share_avx512;

namespace {

// The cells are padded with empty ones to whole packs.
template <class Lanes>
TREADLE_INLINE void strain_share(const Body& shared, const Material& given, int member, int members) {
    const Body body = shared;  // copies, which no store can change
    const Material material = given;
    const long long packs = body.cell_count / kCellsInPack;
    const int start = packs * member / members * kCellsInPack,
              end = packs * (member + 1) / members * kCellsInPack;
    for (int first = start; first < end; first += Lanes::kWidth) strain_cells(Lanes{}, body, first, material);
}

}  // namespace
}  // namespace treadle::soft
