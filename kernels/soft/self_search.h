// Finds the face of its own hide that each point may touch until the next search.
#pragma once

#include "geometry/box_tree.h"
#include "soft/feeling.h"
#include "soft/motion.h"

namespace treadle::soft {

constexpr float kOpposed = -0.25f;  // the greatest cosine between the normals of two parts that touch
constexpr float kFlattened = 0.02f, kSqueezed = 0.7f;  // shares of a cell's volume
constexpr float kUntangling = 2.0f;  // s for which a body that was turned inside out may pass through itself
constexpr float kDeepest = 2.5f;     // in the depths of a face's ball, which makes most of the thickness
// In cells.
constexpr float kSearchTravel = 0.5f, kSearchMargin = 0.2f;
constexpr float kJoined = 0.5f;         // parts that are closer at rest may share their cells
constexpr float kNeighbourhood = 1.5f;  // in which the cells keep the hide apart
constexpr float kDeepestHeld = 0.8f;
constexpr float kOverhang = 0.3f;  // how far a face stands in for its neighbours between searches

struct Facet {
    Vector a, b, c;

    TREADLE_INLINE Vector normal() const { return unit_or_zero(cross(b - a, c - a)); }
    TREADLE_INLINE Vector weights_near(Vector point) const { return nearest_weights(point, a, b, c); }
    TREADLE_INLINE Vector at(Vector weights) const { return blend(a, b, c, weights); }
};

template <class PlaceOf>
TREADLE_INLINE Facet facet_of(const HideFace& face, PlaceOf place_of) {
    return {place_of(face.points[0]), place_of(face.points[1]), place_of(face.points[2])};
}

// No affine map makes a body touch itself. This undoes the one that four far points of the hide show.
class Straightening {
  public:
    TREADLE_INLINE explicit Straightening(const Body& body) {
        const auto now = [&](int which) { return body.at_hide(body.landmarks[which], body.positions); };
        const auto then = [&](int which) { return xyz(body.rest_hide[2 * body.landmarks[which]]); };
        base_ = now(0), rest_base_ = then(0);
        const Columns<float> edges{now(1) - base_, now(2) - base_, now(3) - base_}, areas = cofactors(edges);
        const float scale = ratio_or_zero(1.0f, dot(edges.x, areas.x));  // zero if it is inside out
        inverse_ = {areas.x * scale, areas.y * scale, areas.z * scale};
        rest_ = {then(1) - rest_base_, then(2) - rest_base_, then(3) - rest_base_};
    }

    TREADLE_INLINE Vector operator()(Vector place) const {
        const Vector arm = place - base_;
        return rest_base_ + blend(rest_.x, rest_.y, rest_.z,
                                  {dot(inverse_.x, arm), dot(inverse_.y, arm), dot(inverse_.z, arm)});
    }

  private:
    Vector base_, rest_base_;
    Columns<float> inverse_, rest_;
};

struct SelfSearch {
    const Body& body;
    float range;

    // Two trees of one form: around the faces, and around their normals.
    TREADLE_INLINE BoxTree places() const { return {body.trees, body.hide_face_count}; }
    TREADLE_INLINE BoxTree normals() const { return {body.trees + body.tree_rows, body.hide_face_count}; }

    TREADLE_INLINE Facet facet(int face) const {
        return facet_of(body.hide_faces[face], [&](int point) { return xyz(body.hide[2 * point]); });
    }

    // Its w is the share of the cell's volume. Returns whether any is left.
    TREADLE_INLINE bool turn_normal(int point) const {
        const Columns<float> strain = cell_edges(body, point), areas = cofactors(strain);
        const Vector normal = blend(areas.x, areas.y, areas.z, xyz(body.rest_hide[2 * point + 1]));
        const float volume = dot(strain.x, areas.x);
        body.hide[2 * point + 1] = volume > kFlattened ? to_row(unit_or_zero(normal), volume) : Row{};
        return volume > kFlattened;
    }

    TREADLE_INLINE float volume_at(int face) const {
        const int* points = body.hide_faces[face].points;
        return smallest(
            {body.hide[2 * points[0] + 1].w, body.hide[2 * points[1] + 1].w, body.hide[2 * points[2] + 1].w});
    }

    TREADLE_INLINE void box_face(int face) const {
        Box place, normal;
        if (face < body.hide_face_count && volume_at(face) > 0.0f) {
            const Facet own = facet(face);
            place.add(own.a), place.add(own.b), place.add(own.c), normal.add(own.normal());
        }
        places().store(face, place, 0.0f), normals().store(face, normal, 0.0f);
    }

    // Whether, at rest, the point is beside the face or across the material that lies between them now.
    TREADLE_INLINE bool are_neighbours(int point, int face, Vector weights) const {
        const Facet rest =
            facet_of(body.hide_faces[face], [&](int corner) { return xyz(body.rest_hide[2 * corner]); });
        const Vector offset = (xyz(body.rest_hide[2 * point]) - rest.at(weights)) * (1.0f / body.spacing);
        const float height = dot(offset, rest.normal());
        if (length(offset) < kJoined) return true;
        if (height < -0.6f * length(offset) &&
            minimum(volume_at(face), body.hide[2 * point + 1].w) < kSqueezed)
            return true;
        return height < 0.1f && length(offset) < kNeighbourhood - 0.5f * minimum(height, 0.0f);
    }

    // Or -1. A point that is deep behind a face may be beyond a thin part. One that has been in contact also
    // takes a doubtful face if it finds no other, or its contact would come and go.
    TREADLE_INLINE int nearest_face(int point, bool was_touching) const {
        const Vector place = xyz(body.hide[2 * point]), out = xyz(body.hide[2 * point + 1]);
        const float reach = was_touching ? maximum(range, kDeepestHeld * body.spacing) : range;
        const Box around = Box{place, place}.grown(reach);
        const auto may_face = [&](const Row* box) {
            if (!around.meets(load_box(box, 0))) return false;
            const Box turns = load_box(box + body.tree_rows, 0);
            const Vector cosines = least(by_axis(turns.low, out), by_axis(turns.high, out));
            return cosines.x + cosines.y + cosines.z < (was_touching ? 0.0f : kOpposed);
        };
        float best = kLargestFloat;
        int found = -1;
        places().walk_rows(may_face, [&](int face) {
            const Facet own = facet(face);
            const Vector normal = xyz(normals().boxes[2 * face]);
            const float depth = dot(own.a - place, normal), deepest = kDeepest * body.hide_faces[face].depth;
            if (magnitude(depth) > minimum(reach, best) || (depth > deepest && !was_touching)) return;
            const Vector weights = own.weights_near(place);
            const float distance = length(place - own.at(weights)),
                        aside = depth > 0.0f ? (distance - 1.2f * depth) / body.spacing : 0.0f;
            const bool is_doubtful = depth > deepest || aside > 0.05f || dot(normal, out) >= kOpposed;
            if (distance > reach || aside > kOverhang || (is_doubtful && !was_touching)) return;
            const float rank = distance + (is_doubtful ? kOverhang * body.spacing : 0.0f);
            if (rank < best && !are_neighbours(point, face, weights)) best = rank, found = face;
        });
        return found;
    }
};

struct Searched {
    bool has_found, is_tangled;
    int substeps;  // for which that holds
};

// Places the hide, and measures how far it is from an affine map of its rest, and how fast it deforms. It
// ends with a barrier.
template <class Team>
TREADLE_INLINE void measure_warp(Team& team, const Body& body, const WholeMotion& whole) {
    if (team.leads())
        body.totals->warp = body.totals->warp_rate = 0.0f, body.totals->facing = body.totals->flattened = 0;
    team.sync();
    const Straightening straightened(body);
    float warp = 0.0f, rate = 0.0f;
    team.for_each_single(body.hide_point_count, [&](int point) {
        const Vector place = body.at_hide(point, body.positions),
                     shift = straightened(place) - xyz(body.rest_hide[2 * point]),
                     velocity = body.at_hide(point, body.velocities) - whole.at(place);
        body.hide[2 * point] = to_row(place, 0.0f);
        warp = maximum(warp, dot(shift, shift)), rate = maximum(rate, dot(velocity, velocity));
    });
    team.raise(body.totals->warp, warp), team.raise(body.totals->warp_rate, rate);
    team.sync();
}

// An obstacle may stop a part of it at the speed `blow`. At most `left` substeps are looked ahead.
template <class Team>
TREADLE_INLINE Searched search_itself(Team& team, const Body& body, const WholeMotion& whole, float blow,
                                      float duration, int left) {
    measure_warp(team, body, whole);
    const float step = maximum(2.0f * square_root(body.totals->warp_rate), blow) * duration,
                most = kSearchTravel * body.spacing;
    const int substeps = step * left > most ? clamp(static_cast<int>(most / step), 1, left) : left;
    const float travel = minimum(step * substeps, 2.0f * most);
    if (2.0f * square_root(body.totals->warp) + travel < body.room) {
        team.for_each_single(body.hide_point_count, [&](int point) { body.own_foothold(point) = {}; });
        return {false, false, substeps};
    }
    const SelfSearch search{body, kSearchMargin * body.spacing + travel};
    team.for_each_single(body.hide_point_count, [&](int point) {
        if (!search.turn_normal(point)) add_atomically(body.totals->flattened, 1);
    });
    team.sync();
    if (3 * body.totals->flattened > body.hide_point_count) return {false, true, left};
    team.for_each_single(search.places().size_of(0), [&](int face) { search.box_face(face); });
    team.sync();
    search.places().fit(team), search.normals().fit(team);
    bool has_found = false;
    team.for_each_single(body.hide_point_count, [&](int point) {
        Foothold& foothold = body.own_foothold(point);
        const int face = body.feelers[point].is_held ? -1 : search.nearest_face(point, foothold.sunk != 0.0f);
        body.self_contacts[point].face = face, has_found |= face >= 0;
        if (face < 0) foothold = {};
    });
    if (has_found) team.exchange(&body.totals->facing, 1);
    team.sync();
    return {body.totals->facing != 0, false, substeps};
}

}  // namespace treadle::soft
