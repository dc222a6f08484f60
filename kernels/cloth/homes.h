// Where a skin or a pin target puts each particle. Both move in straight lines through a frame, so that is
// worked out once a frame, and each substep only interpolates.
#pragma once

#include "cloth/state.h"
#include "core/single_lane.h"

namespace treadle {

// A place as of the end of the frame, and how far it moves in a substep.
template <class Real>
struct Path {
    Vec4<Real> target;
    Vec3<Real> change;

    TREADLE_INLINE Vec3<Real> at(Moment moment) const {
        return add_scaled(target.xyz, change, Real(-moment.before_end));
    }
};

// Each has a row for every particle. In the w of a home is how far the particle may travel from it, which is
// zero if it is held. In that of a normal is the distance to the backstop.
enum HomeRows : int { kHomeTargets, kHomeChanges, kNormalTargets, kNormalChanges };

TREADLE_INLINE bool has_homes(const ClothRecord& cloth) { return cloth.skin.bones || cloth.pin_targets.rows; }

template <class Real>
TREADLE_INLINE Real travel_radius(const ClothSettings& settings, Real given) {
    return maximum(multiply_add(given, Real(settings.motion_scale), Real(settings.motion_bias)), Real(0.0f));
}

// Each lane's bone applied to a point (w = 1) or a direction (w = 0).
template <class Lanes, class BoneOf, class Real = typename Lanes::Real>
TREADLE_INLINE Vec3<Real> by_bone(Lanes lanes, const Row* bones, BoneOf bone_of, Vec4<Real> vector) {
    const auto axis = [&](int row) TREADLE_INLINE_LAMBDA {
        const Vec4<Real> weights =
            lanes.gather(bones + row, [&](int lane) { return kRowsPerBone * bone_of(lane); });
        return multiply_add(weights.w, vector.w, dot(weights.xyz, vector.xyz));
    };
    return {axis(0), axis(1), axis(2)};
}

// `bones` are the starts or the targets.
template <class Lanes, class Real = typename Lanes::Real>
TREADLE_INLINE Vec3<Real> blend_bones(Lanes lanes, const int* indices, const float* weights, const Row* bones,
                                      int index, Vec4<Real> vector) {
    Vec3<Real> sum{0.0f, 0.0f, 0.0f};
    TREADLE_ROLLED
    for (int slot = kInfluences * index; slot < kInfluences * (index + 1); ++slot) {
        const Real weight = lanes.by_lane([&](int lane) { return weights[slot + kInfluences * lane]; });
        if (!any_positive(weight)) break;  // the heaviest come first
        const auto bone_of = [&](int lane) {
            const int own = slot + kInfluences * lane;
            return Lanes::kWidth == 1 || weights[own] > 0.0f ? indices[own] : 0;
        };
        sum = where_positive(weight, add_scaled(sum, by_bone(lanes, bones, bone_of, vector), weight), sum);
    }
    return sum;
}

// With no bones, the pose is at rest.
template <class Lanes, class Real = typename Lanes::Real>
TREADLE_OUTLINE Vec3<Real> skinned(Lanes lanes, const ClothRecord& cloth, const Row* bones, int index,
                                   Vec4<Real> vector) {
    if (cloth.bones.rows == 0) return vector.xyz;
    return blend_bones(lanes, cloth.skin.bones, cloth.skin.weights, bones, index, vector);
}

TREADLE_INLINE Vec3<float> skinned_middle(const ClothRecord& cloth, const Row* bones) {
    const int index = cloth.skin.middle;
    return skinned(SingleLane{}, cloth, bones, index, Vec4<float>{unpack(cloth.pins.rest[index]).xyz, 1.0f});
}

// `end` is the starts or the targets of the tracks.
template <class Lanes, class Real = typename Lanes::Real>
TREADLE_INLINE Vec4<Real> find_home(Lanes lanes, const ClothRecord& cloth, Row* Track::* end, int index) {
    const int* rows = cloth.pins.target_rows + index;
    const Real pinned = lanes.by_lane([&](int lane) { return float(rows[lane] >= 0); });
    Vec4<Real> home{lanes.load_rows(cloth.pins.rest + index).xyz, kLargestFloat};
    if (cloth.skin.bones)
        home.xyz = skinned(lanes, cloth, cloth.bones.*end, index, Vec4<Real>{home.xyz, 1.0f});
    if (cloth.skin.travel) home.w = travel_radius(cloth.settings, lanes.load(cloth.skin.travel + index));
    if (cloth.pin_targets.rows && any_positive(pinned)) {
        const auto row_of = [&](int lane) { return rows[lane] < 0 ? 0 : rows[lane]; };
        home.xyz = where_positive(pinned, lanes.gather(cloth.pin_targets.*end, row_of).xyz, home.xyz);
    }
    return {home.xyz, select(pinned > 0.0f, Real(0.0f), home.w)};
}

template <class Lanes, class Real = typename Lanes::Real>
TREADLE_INLINE Vec4<Real> find_normal(Lanes lanes, const ClothRecord& cloth, Row* Track::* end, int index) {
    const Vec4<Real> stop = lanes.load_rows(cloth.skin.backstops + index);
    return {skinned(lanes, cloth, cloth.bones.*end, index, Vec4<Real>{stop.xyz, 0.0f}), stop.w};
}

// Reads what `store_homes` has written.
class StoredHomes {
  public:
    TREADLE_INLINE StoredHomes(Row* rows, int count) : rows_(rows), count_(count) {}

    TREADLE_INLINE Row* operator[](int part) const { return rows_ + part * count_; }

    template <class Lanes>
    TREADLE_INLINE Path<typename Lanes::Real> load(Lanes lanes, HomeRows targets, int index) const {
        return {lanes.load_rows((*this)[targets] + index), lanes.load_rows((*this)[targets + 1] + index).xyz};
    }

    template <class Lanes, class IndexOf>
    TREADLE_INLINE Path<typename Lanes::Real> gather(Lanes lanes, IndexOf index_of) const {
        return {lanes.gather((*this)[kHomeTargets], index_of),
                lanes.gather((*this)[kHomeChanges], index_of).xyz};
    }

  private:
    Row* rows_;
    int count_;
};

// Works out the same for the end of a finished frame.
struct FinalHomes {
    const ClothRecord& cloth;

    TREADLE_INLINE Path<float> load(SingleLane lane, HomeRows targets, int index) const {
        if (targets == kNormalTargets) return {find_normal(lane, cloth, &Track::targets, index), {}};
        return {find_home(lane, cloth, &Track::targets, index), {}};
    }
};

// The starts of a first list of pin targets have a w of 1. A jump to them would crack the cloth like a whip.
template <class Team>
TREADLE_INLINE void start_pins_in_place(Team& team, const ClothRecord& cloth, const Row* particles) {
    const Track& track = cloth.pin_targets;
    if (!track.rows || track.starts[0].w != 1.0f) return;
    team.sync();
    team.for_each_single(cloth.fabric.particle_count, [&](int index) {
        if (const int row = cloth.pins.target_rows[index]; row >= 0)
            track.starts[row] = to_row(unpack(particles[index]).xyz, 0.0f);
    });
    team.sync();
}

// The caller supplies the barrier.
template <class Team>
TREADLE_INLINE void store_homes(Team& team, const ClothRecord& cloth, StoredHomes homes, const Clock& clock) {
    team.for_each(0, cloth.fabric.particle_count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        using Real = typename decltype(lanes)::Real;
        const auto store = [&](HomeRows targets, auto find) TREADLE_INLINE_LAMBDA {
            const Vec4<Real> target = find(&Track::targets);
            lanes.store_rows(homes[targets] + index, target);
            const Vec3<Real> change = (target.xyz - find(&Track::starts).xyz) * Real(clock.frame_share);
            lanes.store_rows(homes[targets + 1] + index, {change, 0.0f});
        };
        store(kHomeTargets,
              [&](auto end) TREADLE_INLINE_LAMBDA { return find_home(lanes, cloth, end, index); });
        if (cloth.skin.backstops)
            store(kNormalTargets,
                  [&](auto end) TREADLE_INLINE_LAMBDA { return find_normal(lanes, cloth, end, index); });
    });
}

}  // namespace treadle
