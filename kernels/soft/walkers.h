// Controllers that walk into a soft body or onto it. Nothing stops one's capsule within a frame. So it is
// told how far it may go in the next: up to the hide, and further only while it presses with less than its
// force.
#pragma once

#include "coupling/leeway.h"
#include "soft/contact_sums.h"
#include "soft/self_search.h"

namespace treadle::soft {

constexpr float kLeastUp = 0.64f;  // of a normal that can be stood on
constexpr float kTouching = 0.1f;  // in cells: how far the hide may be off a capsule that it presses on

constexpr float kSteady = 0.2f;  // in its weights: less of a difference in force does not move it

constexpr int kFaceBits = 64 - kPlaceBits;

TREADLE_INLINE Vector level(Vector vector) { return {vector.x, 0.0f, vector.z}; }

// A controller as the frame ends, from the soft body's origin.
struct Walker {
    Vector feet;
    float radius, height, step_height;
    bool may_step;  // onto this body, instead of pushing it

    // By how much it must rise to stand on the face, were it `ahead`.
    TREADLE_INLINE float lift_by(const Facet& facet, Vector ahead) const {
        if (!(facet.normal().y > kLeastUp)) return -kLargestFloat;
        const Vector start = feet + ahead + Vector{0.0f, radius, 0.0f};
        Vector centre = start, point{};
        TREADLE_ROLLED
        for (int round = 0; round < 3; ++round) {
            point = facet.at(facet.weights_near(centre));
            const Vector aside = level(point - centre);
            centre.y = point.y + square_root(maximum(radius * radius - dot(aside, aside), 0.0f));
        }
        const float up = (centre.y - point.y) / radius, reach = may_step ? step_height : 0.0f;
        const bool holds = up > (may_step ? 0.0f : kLeastUp) &&
                           point.y - feet.y < maximum(reach, (1.0f - kLeastUp) * radius);
        return holds ? centre.y - start.y : -kLargestFloat;
    }

    // A level normal and the room to move against it, which is endless if the face is no wall.
    TREADLE_INLINE Vec4<float> wall_of(const Facet& facet) const {
        const Vec4<float> none{{}, kLargestFloat};
        const float highest = largest({facet.a.y, facet.b.y, facet.c.y}) - feet.y;
        if (may_step && highest < step_height) return none;
        Vector centre = feet, point = facet.at({1.0f / 3, 1.0f / 3, 1.0f / 3});
        TREADLE_ROLLED
        for (int round = 0; round < 2; ++round) {
            centre.y = clamp(point.y, feet.y + radius, feet.y + height - radius);
            point = facet.at(facet.weights_near(centre));
        }
        centre.y = clamp(point.y, feet.y + radius, feet.y + height - radius);
        const Vector out = unit_or_zero(centre - point), normal = facet.normal();
        if (magnitude(out.y) > kLeastUp || !(dot(out, normal) > 0.0f) ||
            (normal.y > kLeastUp && point.y - feet.y < step_height))
            return none;
        return {unit_or_zero(level(out)), (length(centre - point) - radius) / length(level(out))};
    }
};

// Shares out visit(face, facet) for the faces that are within a radius of the capsule's sides.
template <class Team, class Visit>
TREADLE_INLINE void for_each_beside(Team& team, const Body& body, const Walker& walker, Visit visit) {
    const SelfSearch hide{body, 0.0f};
    team.for_each_single(body.hide_face_count, [&](int face) {
        const Facet facet = hide.facet(face);
        Box box;
        box.add(level(facet.a)), box.add(level(facet.b)), box.add(level(facet.c));
        if (box.grown(2.0f * walker.radius).contains({level(walker.feet), level(walker.feet)}))
            visit(face, facet);
    });
}

// How far a capsule may press on in a frame, for each unit of force that it has to spare. It errs on the
// stiff side, as the force is known a frame late.
TREADLE_INLINE float give_to(const Walker& walker, const Body& body, const SoftRecord& record,
                             const Material& material, float dt) {
    const float patch = maximum(minimum(walker.radius, 0.5f * body.size), 2.0f * body.spacing),
                modulus = material.plate * (1.0f + stiffening_of(record));
    return 1.0f / (2.0f * patch * (modulus + patch * square_root(modulus * record.density) / dt));
}

// How far it sinks in a frame, when it presses with `force` and has just `sunk`. It gathers speed, or a long
// span would sag only slowly. A blow counts for little, or it would hop.
TREADLE_INLINE float sinking_of(float force, float sunk, const Gait& gait, float give) {
    const float spare = gait.weight - clamp(force, 0.0f, 2.0f * gait.weight), slack = kSteady * gait.weight;
    const float pressed = (spare - clamp(spare, -slack, slack)) * give;
    return force > 0.0f && pressed > 0.0f ? pressed + clamp(0.8f * sunk, 0.0f, 4.0f * pressed) : pressed;
}

// Into a body that it presses with `force`, and that recedes by `velocity` in a frame. A free one is also
// `yielding`.
TREADLE_INLINE float advance_into(float force, float velocity, const Gait& gait, float give, float yielding) {
    const float spare = gait.push_force - force,
                excess = clamp(-spare - gait.push_force - kSteady * gait.weight, 0.0f, gait.weight);
    return maximum(spare * (give + yielding) + velocity, minimum(velocity, 0.0f)) - excess * give;
}

// Its own would feed its wobble. As `sum_contacts`.
template <class Team>
TREADLE_INLINE Vector velocity_of_supports(Team& team, const Body& body) {
    const Vec4<float> sum = sum_contacts(team, body, [&](const StoredContact& stored) {
        const float load = stored.force * maximum(stored.contact.normal.y, 0.0f);
        return Vec4<float>{stored.contact.velocity * load, load};
    });
    return sum.xyz * ratio_or_zero(1.0f, sum.w);
}

// Once the nearest wall and the highest floor are known. `push` is the level part of the capsule's force.
TREADLE_INLINE void wall_in(const Walker& walker, const Body& body, const SoftRecord& record,
                            const DeformableFrame& frame, Vector velocity, Vector push, float give,
                            int slot) {
    const SoftTotals& totals = *body.totals;
    const Gait gait = frame.proxies[slot].gait;
    const float dt = frame.dt, mass = record.density * body.volume, touching = kTouching * body.spacing;
    Vec4<float> wall{{}, kLargestFloat};
    if (totals.wall) wall = walker.wall_of(SelfSearch{body, 0.0f}.facet(totals.wall % (1 << kFaceBits)));
    // A step that it is climbing does not hold it back.
    const float pressing = wall.w < touching || totals.lift < -touching ? length(push) : 0.0f;
    if (pressing > 0.0f) wall = {unit_or_zero(push), 0.0f};
    if (wall.w == kLargestFloat) return;
    // Only a body that outweighs it shoves it.
    float receding = -dot(velocity, wall.xyz) * dt;
    if (mass * length(frame.gravity) < gait.weight) receding = maximum(receding, 0.0f);
    const float yielding = record.item.attachment_count ? 0.0f : dt * dt / mass;
    give_wall(frame.impulses[slot], body.origin + walker.feet, wall.xyz,
              maximum(wall.w, 0.0f) + advance_into(pressing, receding, gait, give, yielding));
}

// Once the hide is placed. It ends with a barrier.
template <class Team>
TREADLE_INLINE void limit_walker(Team& team, const Body& body, const SoftRecord& record,
                                 const DeformableFrame& frame, const Material& material,
                                 const WholeMotion& whole, int slot) {
    const BodyProxy& proxy = frame.proxies[slot];
    const float dt = frame.dt,
                grip = record.item.friction * record.density * body.volume * length(frame.gravity);
    const Walker walker{add_scaled(proxy.centre - body.origin, proxy.velocity, dt) - proxy.shape->centre,
                        proxy.shape->inner, proxy.shape->high.y, proxy.gait.step_height,
                        record.item.attachment_count || grip > 0.8f * proxy.gait.push_force};
    SoftTotals& totals = *body.totals;
    if (team.leads()) totals.lift = -kLargestFloat, totals.wall = 0;
    const Vec4<float> force = sum_contacts(team, body, [&](const StoredContact& stored) {
        const Vector push = stored.contact.normal * (stored.contact.slot == slot ? -stored.force : 0.0f);
        return Vec4<float>{-stored.contact.normal.y > kLeastUp ? Vector{} : level(push), push.y};
    });
    team.sync();
    const float carried = velocity_of_supports(team, body).y;
    float lift = -kLargestFloat;
    for_each_beside(team, body, walker, [&](int face, const Facet& facet) {
        lift = maximum(lift, walker.lift_by(facet, {}));
        if (const float room = walker.wall_of(facet).w; room < walker.radius)
            raise_atomically(totals.wall, place_key(-room) << kFaceBits | face);
    });
    team.raise(totals.lift, lift);
    team.sync();

    const float give = give_to(walker, body, record, material, dt), touching = kTouching * body.spacing;
    const float error = force.w > 0.0f ? clamp(totals.lift, -touching, touching) : 0.0f,
                sinking =
                    sinking_of(force.w, (carried - proxy.velocity.y) * dt, proxy.gait, give) - carried * dt;
    const Vector ahead = no_longer_than(level(proxy.velocity) * dt, walker.radius);
    for_each_beside(team, body, walker, [&](int, const Facet& facet) {
        if (const float own = walker.lift_by(facet, ahead); own > -kLargestFloat)
            give_floor(frame.impulses[slot], body.origin.y + walker.feet.y + own - error - sinking);
    });
    if (team.leads()) {
        wall_in(walker, body, record, frame, whole.velocity, force.xyz, give, slot);
        // Asleep, it would let the controller in for a frame.
        if (totals.wall || totals.lift > -touching || dot(force.xyz, force.xyz) > 0.0f)
            next_output(record.item, frame).status->still_for = 0.0f;
    }
    team.sync();
}

// After the last substep.
template <class Team>
TREADLE_INLINE void limit_walkers(Team& team, const Body& body, const SoftRecord& record,
                                  const DeformableFrame& frame, const Material& material,
                                  const WholeMotion& whole) {
    const DeformableWork& work = *record.item.work;
    bool is_placed = false;
    TREADLE_ROLLED
    for (int index = 0; index < work.near_count; ++index) {
        const NearBody near = work.near[index];
        const BodyProxy& proxy = frame.proxies[near.slot];
        if (!record.item.pushes_bodies || !near.is_touched || !proxy.gait.is_given()) continue;
        if (!is_placed)
            team.for_each_single(body.hide_point_count, [&](int point) {
                body.hide[2 * point] = to_row(body.at_hide(point, body.positions), 0.0f);
            });
        is_placed = true;
        limit_walker(team, body, record, frame, material, whole, near.slot);
    }
}

}  // namespace treadle::soft
