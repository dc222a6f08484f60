// What queries take and give, on either device.
#pragma once

#include "rigid/layout.h"

namespace treadle {

struct RayHit {
    int body;
    float distance;
    Vec3<float> point, normal;
    int child;
};

struct Hit {
    int query, body;
    float distance;
    Vec3<float> point, normal;
    int child;
};

struct alignas(16) Query {
    Vec3<float> point;
    unsigned ignored;  // 1 + a body's id, or zero
    Row vector;        // a ray's unit direction, or a shape's rotation
};

// For casts of a shape, the rays are followed by as many poses.
struct QueryBatch {
    const ShapeRecord* shape;
    const Query* rows;
    int count;
    int room;  // for the hits, where a query may have many
    float reach;
    unsigned mask;
    int sees_sensors;
};

struct QueryRequest {
    Scene scene;
    QueryBatch batch;
    void* hits;
    int* hit_count;
};

}  // namespace treadle
