// What makes cloth follow a character: homes, and spheres to stay in or out of.
#pragma once

#include "cloth/constraints.h"
#include "cloth/features.h"
#include "cloth/homes.h"
#include "core/by_lane.h"

namespace treadle {

TREADLE_INLINE Features guides_of(const ClothRecord& cloth) {
    return (has_homes(cloth) ? kHomes : 0) | (cloth.motion_constraints.rows ? kMotionSpheres : 0) |
           (cloth.separation_constraints.rows ? kSeparationSpheres : 0);
}

template <class Real>
struct Hold {
    Real is_held;  // one or zero
    Vec3<Real> place, change;
};

// `Homes` is StoredHomes or FinalHomes.
template <Features Mask, class Homes>
struct Guides {
    const ClothRecord& cloth;
    Using<Mask> uses;
    Homes homes;
    Moment moment;

    // Whether a home or a motion constraint fixes a particle's position, and if so, where.
    template <class Lanes, class Real = typename Lanes::Real>
    TREADLE_INLINE Hold<Real> hold(Lanes lanes, int index) const {
        Hold<Real> hold{0.0f, {0.0f, 0.0f, 0.0f}, {0.0f, 0.0f, 0.0f}};
        if (uses.any(kHomes)) {
            const Path<Real> home = homes.load(lanes, kHomeTargets, index);
            hold = {one_if<Real>(!(home.target.w > 0.0f)), home.at(moment), home.change};
        }
        if (!uses.any(kMotionSpheres)) return hold;
        const Moving<Real> sphere = moment.of(lanes, cloth.motion_constraints, index);
        return {select(travel_radius(cloth.settings, sphere.now.w) > 0.0f, hold.is_held, Real(1.0f)),
                where_positive(hold.is_held, hold.place, sphere.now.xyz),
                where_positive(hold.is_held, hold.change, sphere.change.xyz)};
    }

    // The limits on travel come last, so that they are never exceeded.
    template <class Lanes, class Real>
    TREADLE_INLINE Vec3<Real> within_limits(Lanes lanes, int index, Vec3<Real> position) const {
        const ClothSettings& settings = cloth.settings;
        if (uses.any(kSeparationSpheres)) {
            const Vec4<Real> sphere = moment.of(lanes, cloth.separation_constraints, index).now;
            position = keep_outside(position, sphere.xyz, sphere.w);
        }
        if (uses.any(kHomes) && (cloth.skin.travel || cloth.skin.backstops))
            position = near_home(lanes, index, position);
        if (!uses.any(kMotionSpheres)) return position;
        const Vec4<Real> sphere = moment.of(lanes, cloth.motion_constraints, index).now;
        return keep_inside<Real>(position, sphere.xyz, travel_radius(settings, sphere.w),
                                 settings.motion_share);
    }

    template <class Lanes, class Real>
    TREADLE_INLINE Vec3<Real> near_home(Lanes lanes, int index, Vec3<Real> position) const {
        const Path<Real> home = homes.load(lanes, kHomeTargets, index);
        const Vec3<Real> place = home.at(moment);
        if (cloth.skin.backstops) {
            const Path<Real> normal = homes.load(lanes, kNormalTargets, index);
            const Real radius = cloth.skin.backstop_radius;
            const Vec3<Real> centre =
                add_scaled(place, unit_or_zero(normal.at(moment)), -(normal.target.w + radius));
            position = keep_outside(position, centre, radius);
        }
        return cloth.skin.travel
                   ? keep_inside<Real>(position, place, home.target.w, cloth.settings.motion_share)
                   : position;
    }
};

// For work on a finished frame.
TREADLE_INLINE Guides<kFull, FinalHomes> final_guides(const ClothRecord& cloth) {
    return {cloth, {guides_of(cloth)}, {cloth}, frame_end()};
}

}  // namespace treadle
