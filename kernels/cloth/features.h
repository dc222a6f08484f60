// The features that a cloth kernel can be compiled without. One that is compiled in still tests whether the
// cloth uses it.
#pragma once

namespace treadle {

using Features = unsigned;

constexpr Features kForces = 1 << 0;  // air, given accelerations and the motion of the local frame
constexpr Features kGuides = 1 << 1;
constexpr Features kBodies = 1 << 2;
constexpr Features kHinges = 1 << 3;
constexpr Features kSelfCollision = 1 << 4;
constexpr Features kVirtualParticles = 1 << 5;
constexpr Features kSolids = 1 << 6;           // convexes, triangles and distance fields
constexpr Features kMergedColliders = 1 << 7;  // the world's and the skin's, and bounds for many capsules
constexpr Features kContactMass = 1 << 8;

constexpr Features kBasic = 0;
constexpr Features kFull = ~kBasic;

}  // namespace treadle
