// The solver's copy of the manifolds, by colour, with a column for each number.
#pragma once

#include "rigid/hubs.h"

namespace treadle {

enum Column {
    kBodyA,
    kBodyB,
    kNormal,
    kTangent = kNormal + 3,
    kOffset = kTangent + 3,  // from b's centre to a's
    kGrip = kOffset + 3,     // the impulses of friction along the two tangents, and of twisting
    kFriction = kGrip + 3,
    kRestitution,
    kShares,  // of b's mass: see rigid/hubs.h
    kTopSpeed,
    kSoftDepth,    // past it, an overlap is undone quickly
    kMostImpulse,  // in a substep, or 0 for no limit
    kCarried,      // the sum of the impulses that the substep started from
    kTotalImpulse,
    kFirstHit,  // where the first impulse acted, from where a's centre began the step
    kRadiusA = kFirstHit + 3,
    kRadiusB,
    kStartOffset,
    // Points that were made within the step, or for a later time in it, have the columns that follow.
    kIsRebased = kStartOffset + 3,
    kStartTurnA,
    kStartTurnB = kStartTurnA + 4,
    kStartParted = kStartTurnB + 4,
    kDrift = kStartParted + 3,  // the velocity across the normal, which brings the points together at arrival
    kArrival = kDrift + 3,
    // A pair with a belt or with rolling resistance has these.
    kHasExtras,
    kBelt,                    // the velocity of a's surface over b's
    kRollingArm = kBelt + 3,  // times the pressure, the most that resists rolling
    kRolling,                 // that angular impulse
    kFirstPoint = kRolling + 3
};

// An arm ends on a's surface. A start arm ends on its core, since only that turns with it.
enum PointColumn { kArm, kStartArm = kArm + 3, kGap = kStartArm + 3, kStartGap, kImpulse, kColumnsPerPoint };

static_assert(kFirstPoint + kManifoldPoints * kColumnsPerPoint == kColumnsPerManifold);

constexpr float kNoPoint = 1e12f;       // the gap of a point that is not used
constexpr float kMostWarmTurn = 0.05f;  // radians in a substep

template <class Lanes>
struct ManifoldColumns {
    using Real = typename Lanes::Real;
    float* first;
    long long stride;

    TREADLE_INLINE Real get(int column) const { return Lanes::load(first + column * stride); }
    TREADLE_INLINE void set(int column, Real value) const { Lanes::store(first + column * stride, value); }
    TREADLE_INLINE Vec3<Real> vector(int column) const {
        return {get(column), get(column + 1), get(column + 2)};
    }
    TREADLE_INLINE void set(int column, Vec3<Real> value) const {
        set(column, value.x), set(column + 1, value.y), set(column + 2, value.z);
    }
    TREADLE_INLINE Vec4<Real> turn(int column) const { return {vector(column), get(column + 3)}; }
    TREADLE_INLINE void set(int column, Vec4<Real> value) const {
        set(column, value.xyz), set(column + 3, value.w);
    }
    TREADLE_INLINE ManifoldColumns point(int index) const {
        return {first + (kFirstPoint + index * kColumnsPerPoint) * stride, stride};
    }

    // Slots are small enough to be exact as floats.
    TREADLE_INLINE BodySlots<Lanes> slots(int column) const {
        BodySlots<Lanes> slots;
        for (int lane = 0; lane < Lanes::kWidth; ++lane)
            slots.of[lane] = static_cast<int>(first[column * stride + lane]);
        return slots;
    }
};

template <class Lanes>
TREADLE_INLINE ManifoldColumns<Lanes> columns_at(const RigidStep& step, int place) {
    return {step.columns + place, step.pair_room + kSparePlaces};
}

// A manifold of no bodies, with which a colour fills the lanes.
TREADLE_INLINE void clear_places(const RigidStep& step, int first, int count) {
    for (int column = 0; column < kColumnsPerManifold; ++column) {
        for (int place = first; place < first + count; ++place)
            columns_at<SingleLane>(step, place).set(column, 0.0f);
    }
}

// -1 if the pair is not in the solver.
TREADLE_INLINE int place_of(const RigidStep& step, int pair) {
    const int colour = step.after.all[pair].colour;
    return colour < 0 ? -1 : step.colour_starts[colour].manifolds + step.places[pair];
}

TREADLE_INLINE void rebase(const RigidStep& step, int pair, ManifoldColumns<SingleLane> row, float elapsed) {
    const Manifold& manifold = step.after.all[pair];
    const PairScratch& scratch = step.pair_scratch[pair];
    const Row *a = rows_of(step, manifold.a), *b = rows_of(step, manifold.b);
    const Vec3<float> drift =
        add_scaled(scratch.velocity, manifold.normal, -dot(scratch.velocity, manifold.normal));
    const Vec3<float> lead = drift * maximum(scratch.arrival - elapsed, 0.0f);
    row.set(kStartTurnA, unpack(a[kTurn])), row.set(kStartTurnB, unpack(b[kTurn]));
    row.set(kStartOffset, row.vector(kStartOffset) + lead);
    row.set(kStartParted, unpack(a[kShift]).xyz - unpack(b[kShift]).xyz + lead);
    row.set(kDrift, drift), row.set(kArrival, scratch.arrival);
}

// The radius of the ball that a part rolls like, where its surface has that normal. A cylinder's ball is
// centred where the normal meets its axis.
TREADLE_INLINE float rolling_radius(const Body& body, int part, Vec3<float> normal) {
    constexpr float kLeastSine = 0.7f;
    const Polytope& core = body.shape().child(part).core;
    if (core.rim == 0.0f) return core.radius;
    const float sine = length(cross(unrotate(body.rotation, normal), core.axis));
    return sine > kLeastSine ? core.rim / sine : 0.0f;
}

TREADLE_INLINE void load_extras(ManifoldColumns<SingleLane> row, const Body& a, const Body& b,
                                Vec3<float> rolling) {
    const float resistance = maximum(a.record.rolling_resistance, b.record.rolling_resistance);
    const bool has_extras = resistance > 0.0f || is_belt(a.record) || is_belt(b.record);
    row.set(kHasExtras, has_extras);
    if (!has_extras) return;
    const float radius =
        row.get(kRadiusA) > 0.0f || b.record.kind != kDynamic ? row.get(kRadiusA) : row.get(kRadiusB);
    row.set(kBelt, a.belt_velocity() - b.belt_velocity());
    row.set(kRollingArm, resistance * (radius > 0.0f ? radius : a.shape().inner)), row.set(kRolling, rolling);
}

// From the manifold to its columns, `elapsed` seconds into the step. Returns whether it is rebased.
TREADLE_INLINE bool load_manifold(const RigidStep& step, int pair, const Body& a, const Body& b,
                                  float elapsed) {
    const Manifold& manifold = step.after.all[pair];
    const auto row = columns_at<SingleLane>(step, place_of(step, pair));
    const Vec3<float> normal = manifold.count ? manifold.normal : Vec3<float>{0.0f, 1.0f, 0.0f};
    const Vec3<float> tangent = any_perpendicular(normal), offset = a.centre() - b.centre();
    // After the arms have turned far, undoing a warm start would leave some spin behind.
    const bool is_cold = length(a.turning() - b.turning()) > kMostWarmTurn * step.frequency;
    const float scale = is_cold ? 0.0f : elapsed > 0.0f ? 1.0f : step.warm_scale;
    const float radius = rolling_radius(a, manifold.part_a, normal);
    row.set(kBodyA, manifold.a), row.set(kBodyB, manifold.b);
    row.set(kNormal, normal), row.set(kTangent, tangent), row.set(kOffset, offset);
    const Vec3<float> grip{dot(manifold.friction, tangent), dot(manifold.friction, cross(normal, tangent)),
                           manifold.twist};
    row.set(kGrip, manifold.count ? grip * scale : Vec3<float>{});
    row.set(kFriction, square_root(a.record.friction * b.record.friction));
    row.set(kRestitution,
            is_split(step, manifold) ? 0.0f : maximum(a.record.restitution, b.record.restitution));
    row.set(kShares, shares_of(step, manifold));
    row.set(kTopSpeed, max_bias_speed(step, manifold.a)),
        row.set(kMostImpulse, step.pair_scratch[pair].most_impulse);
    // A joint may hold a body inside static geometry, as a hinge does a door in its frame.
    const bool is_free = b.record.kind == kStatic && !step.body_scratch[manifold.a].jointed;
    row.set(kSoftDepth, is_free ? 2.0f * kSkin * a.shape().inner : kNoPoint);
    row.set(kTotalImpulse, 0.0f), row.set(kStartOffset, offset);
    row.set(kRadiusA, radius), row.set(kRadiusB, rolling_radius(b, manifold.part_b, normal));
    load_extras(row, a, b, manifold.count ? manifold.rolling * scale : Vec3<float>{});
    float carried = 0.0f;
    for (int index = 0; index < kManifoldPoints; ++index) {
        const bool is_used = index < manifold.count;
        const Vec3<float> arm =
            is_used ? rotate(a.rotation, unpack(manifold.points[index]).xyz - a.shape().centre)
                    : Vec3<float>{};
        const Vec3<float> start = add_scaled(arm, normal, radius);
        const float gap = is_used ? manifold.gaps[index] : kNoPoint;
        const auto point = row.point(index);
        point.set(kStartArm, start), point.set(kArm, add_scaled(start, normal, -radius));
        point.set(kStartGap, gap), point.set(kGap, gap);
        const float impulse = is_used ? manifold.points[index].w * scale : 0.0f;
        point.set(kImpulse, impulse), carried += impulse;
    }
    row.set(kCarried, carried);
    const bool is_rebased =
        elapsed > 0.0f || (step.pair_scratch[pair].arrival > 0.0f && b.record.kind != kStatic);
    row.set(kIsRebased, is_rebased);
    if (is_rebased) rebase(step, pair, row, elapsed);
    return is_rebased;
}

// From the columns to the manifold. Impulses that are not finite are dropped, or they would spread.
TREADLE_INLINE void unload_manifold(const RigidStep& step, int pair) {
    Manifold& manifold = step.after.all[pair];
    const auto row = columns_at<SingleLane>(step, place_of(step, pair));
    const Vec3<float> grip = row.vector(kGrip), tangent = row.vector(kTangent);
    const float total = row.get(kTotalImpulse);
    const bool is_sound = magnitude(total + grip.x + grip.y + grip.z) < kLargestFloat;
    manifold.friction =
        is_sound ? tangent * grip.x + cross(manifold.normal, tangent) * grip.y : Vec3<float>{};
    manifold.twist = is_sound ? grip.z : 0.0f;
    manifold.rolling = is_sound && row.get(kHasExtras) > 0.0f ? row.vector(kRolling) : Vec3<float>{};
    for (int index = 0; index < manifold.count; ++index)
        manifold.points[index].w = is_sound ? row.point(index).get(kImpulse) : 0.0f;
    if (!is_sound || total == 0.0f) return;
    if (manifold.impulse == 0.0f) {
        PairScratch& scratch = step.pair_scratch[pair];
        scratch.hit_point = unpack(rows_of(step, manifold.a)[kStartCentre]).xyz + row.vector(kFirstHit);
        scratch.hit_normal = manifold.normal;
    }
    manifold.impulse += total;
}

// Likewise for any pair. One that was merged into another notes whether that had an impulse.
TREADLE_INLINE void unload_pair(const RigidStep& step, int pair) {
    PairScratch& scratch = step.pair_scratch[pair];
    if (step.after.all[pair].colour >= 0) unload_manifold(step, pair);
    const int place = scratch.merged_into ? place_of(step, scratch.merged_into - 1) : -1;
    if (place >= 0 && columns_at<SingleLane>(step, place).get(kTotalImpulse) > 0.0f) scratch.was_hit = 1;
}

}  // namespace treadle
