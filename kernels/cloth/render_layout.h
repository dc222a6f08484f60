// What the kernels need to drive a render mesh. engine/cloth/cooking/binding.py makes it.
#pragma once

#include "core/vec3.h"

namespace treadle {

constexpr int kRenderBlock = 256;

// A neighbour of a particle, and its edge's weights in two directions along the cloth.
struct RenderSpoke {
    int vertex;
    float along, across;
};

struct RenderParticle {
    Row from_rest;  // the inverse of its frame's rotation at rest
    int vertex, first_spoke, end_spoke;
};

// A render vertex follows a point of a triangle. The rest of it is as at rest, and turns with the cloth
// there.
struct BoundVertex {
    Row offset, normal;  // in w, the weights of the second and the third particle
    Row tangent;
    int particles[3];
};

struct RenderRecord {
    const RenderParticle* particles;
    const RenderSpoke* spokes;
    const BoundVertex* vertices;
    int particle_count, vertex_count;
};

struct ParticlePose {
    Row position, turn;  // the turn is from rest
};

struct RenderVertex {
    Vec3<float> position, normal, tangent;
    float handedness;
};

// For consecutive cloths of a finished frame.
struct RenderRequest {
    RenderRecord mesh;
    const Vec3<float>* positions;
    ParticlePose* poses;  // room for all the cloths' on a GPU, and for one's on the CPU
    RenderVertex* result;
    int cloths, positions_per_cloth;
};

}  // namespace treadle
