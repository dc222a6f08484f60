// What queries take and give, on either device.
#pragma once

#include "rigid/layout.h"

namespace treadle {

struct RayHit {
    int body;
    float distance;
    Vec3<float> point, normal;
};

struct Hit {
    int query, body;
    float distance;
    Vec3<float> point, normal;
};

// Rays, each an origin and a unit direction; or poses of a shape, each a position and a rotation.
struct QueryBatch {
    const ShapeRecord* shape;
    const Row* rows;
    int count;
    int room;  // for overlaps' hits
    float reach;
    unsigned mask;
};

struct QueryRequest {
    Scene scene;
    QueryBatch batch;
    void* hits;
    int* hit_count;
};

}  // namespace treadle
