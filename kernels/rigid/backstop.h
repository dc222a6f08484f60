// Continuous collision after the step. A ball inside each body is swept along the step's path, and stopped at
// what it would enter. So no load, spin or ricochet takes a body through static geometry. One whose centre of
// mass is outside it, as a table's is, has no such ball.
#pragma once

#include "geometry/ball_cast.h"
#include "rigid/broad.h"
#include "rigid/pair_lists.h"
#include "rigid/solver_body.h"

namespace treadle {

constexpr int kEveryPart = -2;

// `cast_at_part` with `cast` in world space. `part` may be kEveryPart. Returns the part that was hit, or
// kEveryPart if none was.
TREADLE_OUTLINE int cast_at_body(const Body& body, int part, BallCast& cast) {
    BallCast local{unrotate(body.rotation, cast.start - body.position), unrotate(body.rotation, cast.shift),
                   cast.radius, cast.share};
    int hit = kEveryPart;
    const auto meet = [&](int each) {
        const float before = local.share;
        cast_at_part(body.shape(), each, local);
        if (local.share < before) hit = each;
    };
    if (part == kEveryPart && body.shape().has_parts())
        walk_parts_meeting(body.shape(), local.box(), meet);
    else
        meet(maximum(part, kWhole));
    if (hit == kEveryPart) return hit;
    cast.share = local.share;
    cast.normal = rotate(body.rotation, local.normal);
    return hit;
}

TREADLE_INLINE bool is_static(const RigidStep& step, int slot) {
    return step.scene.bodies[slot].kind == kStatic;
}

// Other threads are storing their bodies, so these read the solver's rows alone.
TREADLE_INLINE BallCast path_of(const RigidStep& step, int slot, Vec3<float> shift) {
    // Of its clearance, since contacts overlap a little. Less with joints, which open if one body stops.
    constexpr float kBallShare = 0.9f, kJointedBallShare = 0.5f;
    const float share = step.body_scratch[slot].jointed ? kJointedBallShare : kBallShare;
    return {unpack(rows_of(step, slot)[kStartCentre]).xyz, shift,
            share * step.scene.bodies[slot].shape->clearance};
}

// A body that was struck within the step has no contacts with the slower bodies on its new course.
TREADLE_OUTLINE void stop_at_unpaired(const RigidStep& step, int slot, Vec3<float>& shift) {
    const BallCast path = path_of(step, slot, shift);
    if (path.radius == 0.0f) return;
    const auto was_solved = [&](int a, int b) {
        const Run run = find_run(step.after, a, b);
        return run.first < run.end &&
               (step.after.all[run.first].colour >= 0 || !is_whole(step.after.all[run.first]));
    };
    float soonest = 1.0f;
    visit_colliders(step, slot, path.box(), [&](int other) {
        const Vec3<float> moved = unpack(rows_of(step, other)[kShift]).xyz;
        if (is_static(step, other) || !(dot(moved, moved) < dot(path.shift, path.shift)) ||
            was_solved(slot, other) || was_solved(other, slot))
            return;
        BallCast cast{path.start + moved, path.shift - moved, path.radius, soonest};
        if (cast_at_body(body_in_solver(step, other), kEveryPart, cast) == kEveryPart) return;
        soonest = cast.share;
        shift = add_scaled(moved, cast.shift, soonest);
    });
}

// Calls visit(other, part) for a body's pairs. A mesh's tree is quicker than a long list of its triangles.
template <class Visit>
TREADLE_INLINE void visit_paired(const RigidStep& step, int slot, Visit visit) {
    constexpr int kLongRun = 16;
    const Manifold* all = step.after.all;
    const int end = step.after.firsts[slot + 1];
    TREADLE_ROLLED
    for (int pair = step.after.firsts[slot]; pair < end;) {
        const bool is_long = pair + kLongRun < end && all[pair + kLongRun].b == all[pair].b;
        visit(all[pair].b, is_long ? kEveryPart : all[pair].part_b);
        pair = is_long ? end_of_run(step.after, pair, end) : pair + 1;
    }
}

// At a part that the body has a pair with, the contact has failed, so it slides and loses its normal
// velocity. At any other it stops and keeps its velocity, for the next step's contact to handle.
TREADLE_OUTLINE void stop_at_static(const RigidStep& step, int slot, bool is_deflected, Vec3<float>& shift,
                                    Vec3<float>& velocity) {
    constexpr int kMostSlides = 4;
    BallCast cast = path_of(step, slot, shift);
    if (cast.radius == 0.0f) return;
    shift = {};
    TREADLE_ROLLED
    for (int slide = 0; slide < kMostSlides; ++slide) {
        bool is_paired = false;
        const auto meet = [&](int other, int part) {
            if (!is_static(step, other)) return;
            const int hit = cast_at_body(body_in_solver(step, other), part, cast);
            if (hit != kEveryPart) is_paired = has_pair(step.after, slot, other, hit);
        };
        if (is_deflected || slide > 0)
            visit_colliders(step, slot, cast.box(), [&](int other) { meet(other, kEveryPart); });
        else
            visit_paired(step, slot, meet);
        shift = add_scaled(shift, cast.shift, cast.share);
        if (!is_paired) return;
        velocity = add_scaled(velocity, cast.normal, -minimum(dot(velocity, cast.normal), 0.0f));
        cast = {add_scaled(cast.start, cast.shift, cast.share),
                add_scaled(cast.shift, cast.normal, -dot(cast.shift, cast.normal)) * (1.0f - cast.share),
                cast.radius};
    }
}

TREADLE_INLINE bool has_static_pair(const RigidStep& step, int slot) {
    TREADLE_ROLLED
    for (int pair = step.after.firsts[slot]; pair < step.after.firsts[slot + 1]; ++pair) {
        if (is_static(step, step.after.all[pair].b)) return true;
    }
    return false;
}

// After a step. `expected` is the shift that its pairs were found for.
TREADLE_INLINE void apply_backstop(const RigidStep& step, int slot, Vec3<float> expected, Vec3<float>& shift,
                                   Vec3<float>& velocity) {
    constexpr float kMostStray = 0.25f;  // of the inner radius
    const float stray = minimum(length(shift), length(shift - expected));
    const bool is_deflected = stray > kMostStray * step.scene.bodies[slot].shape->inner;
    if (is_deflected) stop_at_unpaired(step, slot, shift);
    if (is_deflected || has_static_pair(step, slot))
        stop_at_static(step, slot, is_deflected, shift, velocity);
}

}  // namespace treadle
