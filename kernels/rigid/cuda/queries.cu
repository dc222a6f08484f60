// Large batches of queries: a thread for each ray, and a warp for each pose of a shape.
#include "rigid/cuda/team.cuh"
#include "rigid/queries.h"

using namespace treadle;

namespace {

struct SceneBodies {
    const Scene& scene;

    template <class Test, class Visit>
    TREADLE_INLINE void walk(Test test, Filter filter, Visit visit) const {
        tree_of(scene).walk(test, [&](int item) {
            const int slot = scene.order[item];
            const BodyRecord& record = scene.bodies[slot];
            if (filter.passes(record.id, record.collision_group, record.sensor)) visit(body_at(scene, slot));
        });
    }
};

struct Lister {
    const QueryRequest& request;

    TREADLE_INLINE void operator()(const Hit& hit) const {
        const int place = add_atomically(*request.hit_count, 1);
        if (place < request.batch.room) static_cast<Hit*>(request.hits)[place] = hit;
    }
};

}  // namespace

extern "C" __global__ void place_bodies(const __grid_constant__ Scene scene, Scene* copy) {
    WholeGrid grid;
    if (grid.leads()) *copy = scene;
    grid.for_each_single(scene.slots, [&](int slot) {
        const Body body = placed_body(scene, slot);
        const Box box =
            is_present(body.record) ? query_box(body.shape(), body.position, body.rotation) : Box{};
        store_body(scene, slot, body);
        store_box(scene.boxes, slot, box);
        scene.keys[slot] = sort_key(box), scene.order[slot] = slot;
    });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock)
    cast_rays(const __grid_constant__ QueryRequest request) {
    const SceneBodies bodies{request.scene};
    WholeGrid().for_each_single(request.batch.count, [&](int index) {
        static_cast<RayHit*>(request.hits)[index] = cast_ray(bodies, request.batch, index);
    });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock)
    overlap_shapes(const __grid_constant__ QueryRequest request) {
    const SceneBodies bodies{request.scene};
    WarpSearch::share_out(WholeGrid(), request.batch.count, [&](int index) {
        find_overlaps<WarpSearch>(bodies, request.batch, index, Lister{request});
    });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock)
    pierce_bodies(const __grid_constant__ QueryRequest request) {
    const SceneBodies bodies{request.scene};
    WholeGrid().for_each_single(request.batch.count, [&](int index) {
        find_all_hits(bodies, request.batch, index, Lister{request});
    });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock)
    cast_shapes(const __grid_constant__ QueryRequest request) {
    const SceneBodies bodies{request.scene};
    WarpSearch::share_out(WholeGrid(), request.batch.count, [&](int index) {
        const RayHit hit = cast_shape<WarpSearch>(bodies, request.batch, index);
        if (WarpSearch::leads()) static_cast<RayHit*>(request.hits)[index] = hit;
    });
}
