// A soft body in a frame: its model, and its working memory.
#pragma once

#include "deformable/frame.h"
#include "soft/layout.h"

#ifdef __CUDACC__
#define TREADLE_UNROLL_CORNERS TREADLE_UNROLL
#else
#define TREADLE_UNROLL_CORNERS _Pragma("GCC unroll 8")
#endif

namespace treadle::soft {

using Vector = Vec3<float>;

struct alignas(16) StoredContact {
    union {
        ObstacleContact contact;
        char room[kContactBytes - sizeof(float)];
    };
    float force;  // along its normal
};
static_assert(sizeof(StoredContact) == kContactBytes);

TREADLE_INLINE Vector xyz(const Row& row) { return unpack(row).xyz; }

// Calls visit(node, weight) for the corners of a point's cell.
template <class Visit>
TREADLE_INLINE void for_each_corner(const SoftModel& model, int point, Visit visit) {
    const Embedding own = model.embeddings[point];
    const int* corners = model.corners + 8 * own.cell;
    const auto share = [](float at, int is_high) { return is_high ? at : 1.0f - at; };
    TREADLE_UNROLL_CORNERS
    for (int corner = 0; corner < 8; ++corner)
        visit(corners[corner],
              share(own.at.x, corner & 1) * share(own.at.y, corner & 2) * share(own.at.z, corner & 4));
}

TREADLE_INLINE Vector value_at(const SoftModel& model, int point, const Row* values) {
    Vec4<float> sum{};
    for_each_corner(model, point,
                    [&](int node, float weight) { sum = add_scaled(sum, unpack(values[node]), weight); });
    return sum.xyz;
}

// The arrays are in the order of `scratch_bytes` in model.py.
struct Body : SoftModel, SoftSizes {
    SoftTotals* totals;
    Row *positions, *velocities;  // the first has the inverse mass
    Row* trials;                  // the velocities before contacts and holds
    Row* memories;                // of the recent motion, but for the whole body's
    Row* leads;                   // the positions a little ahead, where the forces are taken
    Row *gradients, *run_sums;
    Row *hide, *trees;  // for the search of itself. The first is like `rest_hide`
    NodeSums* sums;
    Feeler* feelers;  // the hide's points, and then its faces
    SelfContact* self_contacts;
    StoredContact* contacts;
    Stand* stands;        // one for each pushed body
    Foothold* footholds;  // of the slots, and then of the points' contacts with the hide
    Vector origin;
    float spacing;

    TREADLE_INLINE Body(const DeformableRecord& item, const DeformableFrame& frame)
        : SoftModel(item.model_as<SoftModel>()), SoftSizes(sizes) {
        totals = static_cast<SoftTotals*>(item.scratch);
        positions = reinterpret_cast<Row*>(totals + 1), velocities = positions + node_count;
        trials = velocities + node_count, memories = trials + node_count, leads = memories + node_count;
        gradients = leads + node_count, run_sums = gradients + 8 * cell_count;
        hide = run_sums + 4 * run_count, trees = hide + 2 * hide_point_count;
        sums = reinterpret_cast<NodeSums*>(trees + 2 * tree_rows);
        feelers = reinterpret_cast<Feeler*>(sums + node_count);
        self_contacts = reinterpret_cast<SelfContact*>(feelers + feeler_count());
        contacts = reinterpret_cast<StoredContact*>(self_contacts + hide_point_count);
        stands = reinterpret_cast<Stand*>(contacts + slot_count());
        footholds = next_output(item, frame).extra<Foothold>(kFootholds);
        origin = last_output(item, frame).extra<Vector>(kNodeMotion)[3 * node_count];
        spacing = largest(sides);
    }

    TREADLE_INLINE int feeler_count() const { return hide_point_count + hide_face_count; }
    TREADLE_INLINE int slot_count() const { return kContactsOfPoint * hide_point_count + hide_face_count; }
    TREADLE_INLINE int foothold_count() const { return slot_count() + hide_point_count; }
    TREADLE_INLINE Foothold& own_foothold(int point) const { return footholds[slot_count() + point]; }

    TREADLE_INLINE int first_slot(int feeler) const {
        return feeler + (kContactsOfPoint - 1) * minimum(feeler, hide_point_count);
    }

    TREADLE_INLINE Vector at_hide(int point, const Row* values) const {
        return value_at(*this, vertex_count + point, values);
    }
};

}  // namespace treadle::soft
