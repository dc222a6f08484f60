// The entry to surface contact on the CPU.
#pragma once

#include "cloth/surface/member.h"

namespace treadle {

using HostSurfaceStage = void (*)(const ClothJob&, const FrameInput&, SurfaceStage, SurfaceMember&,
                                  int number);

// Contact is compiled apart from the other stages, and calls back for them.
void run_surfaces_scalar(const void* launch, int worker, HostSurfaceStage run_stage);
void run_surfaces_simd128(const void* launch, int worker, HostSurfaceStage run_stage);
void run_surfaces_avx2(const void* launch, int worker, HostSurfaceStage run_stage);

}  // namespace treadle
