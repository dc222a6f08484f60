// One step of a character controller. It is carried, walks, climbs a step if that gets it further, and then
// keeps to the ground or falls. Its kinematic body is given the velocity that takes it there.
//
// Each of those is a slide: sweep along the move, add the plane of what is met, find the nearest move within
// the planes, and sweep again. So it only ever takes a path that was found clear.
#pragma once

#include "core/angles.h"
#include "coupling/leeway.h"
#include "geometry/half_spaces.h"
#include "rigid/driver_loads.h"
#include "rigid/surroundings.h"

namespace treadle {

template <class Group>
class Walker {
    using Vector = Vec3<float>;

  public:
    TREADLE_INLINE Walker(const RigidStep& step, int slot)
        : step_(step),
          own_(step.controllers[slot]),
          body_(body_at(step.scene, own_.body)),
          status_(step.scene.next.controllers[slot]),
          radius_(body_.shape().inner),
          skin_(kSkinShare * radius_ + kRounding * length(body_.position)),
          least_up_(sine_of(0.25f * kWholeTurn - own_.max_slope) - 1e-4f),
          carry_(find_carry()),
          around_(step, own_, status_.footing == kOnGround ? status_.ground_slot : 0, carry_, skin_),
          at_(body_.position) {}

    TREADLE_INLINE void run(int slot) {
        const Vector wish = own_.wish_at >= step_.scene.frame ? own_.wish : Vector{};
        const bool jumps = own_.jump_at >= step_.scene.frame && step_.index == 0 && own_.jump_speed != 0.0f;
        const int ground = status_.ground;
        gather(wish, jumps);
        const Vector carried = slide(*this, at_, carry_, kCarried).move;
        at_ = at_ + carried;
        if (status_.footing == kUnknownFooting) keep_to_ground(drop(4.0f * skin_), kLargestFloat);
        if (jumps && (status_.footing == kOnGround || own_.jumps_in_air)) leave_ground(own_.jump_speed);
        if (wish.y > 0.0f && status_.footing == kOnGround) leave_ground(0.0f);
        // In the air it has its ground's speed as its own, so what it was just carried counts towards that.
        const Vector drift =
            status_.footing == kOnGround ? Vector{} : status_.ground_velocity * step_.dt - carry_;
        const Leeway leeway{step_.scene.last.impulses[own_.body]};
        const bool has_leeway = body_.record.position_at < step_.scene.frame;
        const Vector free = level(add_scaled(drift, wish, step_.dt)), start = at_;
        const Vector wanted = has_leeway && leeway.has_walls() ? leeway.allowed(at_, free) : free;
        const ControllerStatus before = status_;
        Slide walked = walk(wanted);
        if (walked.wall && is_cornered(walked.wall.normal, at_ - start, wanted))
            at_ = start, status_ = before, walked.wall.normal = before.obstacle_normal;
        if (status_.footing == kOnGround) {
            const Slide down = drop(maximum(own_.snap_distance, 4.0f * skin_));
            const Vector move = at_ + down.move - start;
            if (before.ground_slot &&
                (slides_back(down, start, wanted) || (down.stands && stalls(walked.wall, move, wanted))))
                at_ = start, status_ = before;
            else
                keep_to_ground(down, walked.wall ? kLargestFloat : kMostSlip * length(wanted));
        }
        if (step_.index == 0) status_.obstacle = -1, status_.obstacle_normal = {};
        note_obstacle(walked.wall, wanted);
        if (status_.footing != kOnGround) fall(wish.y, carried.y);
        if (has_leeway && leeway.has_floor())
            keep_to_soft_body(leeway.floor(), before.footing == kOnGround, wish.y);
        status_.wish = level(wish);
        if (Group::leads()) publish(slot, walked, ground);
    }

  private:
    static constexpr float kSkinShare = 0.005f, kRounding = 1e-6f;  // of its radius, and of its position
    static constexpr float kLeastUp = 0.02f;                        // of a normal that is not a wall's
    static constexpr float kMostSlip = 0.4f;  // of a free walk, in the drop that follows it
    static constexpr float kSlack = 0.1f;     // of its skin: it may be that much nearer
    static constexpr int kMostRounds = 6;

    enum Manner { kCarried, kWalking, kRising, kFalling, kKeepingToGround };

    struct Slide {
        Vector move;
        Touch wall;    // the first thing that it met which is too steep to walk on, or overhead as it rises
        Touch ground;  // while falling: what it came to stand on, or else the last that it slid on
        bool stands, is_turned;  // the latter if it met more than one thing
        Vec4<float> underfoot;   // while walking: the plane of the last gentle ground
    };

    static TREADLE_INLINE Vector level(Vector vector) { return {vector.x, 0.0f, vector.z}; }

    // It also notes how the ground moves, and that it has gone.
    TREADLE_INLINE Vector find_carry() {
        if (status_.footing != kOnGround) return {};
        const Body ground = body_at(step_.scene, status_.ground_slot);
        if (!is_present(ground.record) || ground.record.id != status_.ground)
            return status_.ground_slot = 0, Vector{};
        Vector carry{};
        if (ground.record.kind == kDynamic) {
            carry = ground.velocity_at(status_.ground_point) * step_.dt;
            carry.y = maximum(carry.y, 0.0f);
            // A pebble that shoots from under its feet does not take it along.
            if (ground.record.mass < own_.mass)
                carry = no_longer_than(
                    carry, (length(status_.ground_velocity) + length(step_.gravity) * step_.dt) * step_.dt);
        } else if (!ground.record.controller) {
            carry = ground.velocity * step_.dt +
                    swing_of(rotation_by(ground.spin * step_.dt), body_.position - ground.centre());
        }
        if (!ground.record.controller) status_.turned += ground.spin.y * step_.dt;
        carry = add_scaled(carry, ground.belt_velocity(), step_.dt);
        status_.ground_velocity = carry * (1.0f / step_.dt),
        status_.ground_point = status_.ground_point + carry;
        return carry;
    }

    TREADLE_INLINE void gather(Vector wish, bool jumps) {
        const float sideways = 2.0f * length(level(wish) + level(status_.ground_velocity)) * step_.dt;
        const float vertical = (magnitude(status_.rise) + magnitude(wish.y) +
                                jumps * magnitude(own_.jump_speed) + length(step_.gravity) * step_.dt) *
                               step_.dt;
        Box box = around_.box_at(at_);
        box.add(around_.box_at(at_ + carry_));
        box = box.grown(sideways + 4.0f * skin_);
        box.low.y -= maximum(own_.snap_distance, vertical), box.high.y += maximum(own_.step_height, vertical);
        around_.gather(box);
    }

    TREADLE_INLINE bool is_gentle(Vector normal) const { return normal.y >= least_up_; }

    // By a lift that sinks past it, and so carries it no further.
    TREADLE_INLINE bool is_set_down_on(const Touch& touch) const {
        return carry_.y < 0.0f && is_gentle(touch.normal) && touch.piece.slot != status_.ground_slot &&
               body_at(step_.scene, status_.ground_slot).velocity.y < 0.0f;
    }

    // The rounded foot meets the edge of a step at a steep angle. That is footing all the same if there is
    // gentle ground just behind it, no higher than `highest`.
    TREADLE_OUTLINE bool is_footing(const Walker& self, Touch& touch, float highest) {
        if (self.is_gentle(touch.normal)) return true;
        if (touch.normal.y < kLeastUp || touch.point.y > highest) return false;
        const Body other = self.around_.arrived(touch.piece.slot);
        const Vector inward = unit_or_zero(level(touch.normal)) * -self.radius_;
        TREADLE_ROLLED
        for (int probe = 0; probe < 4; ++probe) {
            Vector top = add_scaled(touch.point, inward, 0.01f + 0.08f * probe * probe);
            top.y = highest + self.skin_;
            Ray ray{unrotate(other.rotation, top - other.position),
                    unrotate(other.rotation, Vector{0.0f, -1.0f, 0.0f}),
                    top.y - touch.point.y + 2.0f * self.skin_ + (probe ? 0.25f : 0.01f) * self.radius_,
                    {}};
            ray.meet(other.shape());
            const Vector normal = rotate(other.rotation, ray.normal);
            if (!self.is_gentle(normal) || normal.y <= 0.0f) continue;
            touch.normal = normal;
            return true;
        }
        return false;
    }

    // `highest` is for the footing that a fall may end on.
    TREADLE_OUTLINE Slide slide(const Walker& self, Vector from, Vector wanted, Manner manner,
                                float highest = 0.0f) {
        constexpr float kEase = 30.0f;  // a walk rises rather than slows
        Slide result{wanted, {{}, kLargestFloat}, {{}, kLargestFloat}, false, false, {}};
        HalfSpaces planes;
        Piece known[kMostRounds];
        float floor = -kLargestFloat;  // of the move, on its footing
        if (manner == kWalking) planes.add({0.0f, 1.0f, 0.0f}, 0.0f);
        // Where its foot touches. On an edge, that is steeper than the ground's normal.
        if (manner == kWalking && self.status_.footing == kOnGround)
            result.underfoot.xyz =
                unit_or_zero(from + Vector{0.0f, self.radius_, 0.0f} - self.status_.ground_point);
        TREADLE_ROLLED
        for (int round = 0; round <= kMostRounds; ++round) {
            const Touch touch =
                self.around_.first_touch(from, result.move, manner == kCarried, [&](Piece piece) {
                    return LoneGroup::first(0, round, [&](int index) {
                               return known[index].slot == piece.slot && known[index].part == piece.part;
                           }) < round;
                });
            if (!touch) break;
            if (round == kMostRounds || planes.count() + 2 > HalfSpaces::kMost) {
                result.move = result.move * touch.share;
                break;
            }
            known[round] = touch.piece, result.is_turned = round > 0;
            if (manner == kCarried && self.is_set_down_on(touch)) wanted = result.move * touch.share;
            self.add_planes(planes, touch, manner, highest, from, result, floor);
            // A straight drop ends on its footing. Aiming deeper would slide it along one that is nearly
            // level.
            if (length(level(result.move)) * touch.share <= self.skin_) wanted.y = maximum(wanted.y, floor);
            // Most drops end so, on a part of the path that was just found clear.
            if (round == 0 && floor >= result.move.y * touch.share && floor <= kSlack * self.skin_) {
                result.move = wanted;
                break;
            }
            const float ease = manner == kWalking ? kEase : 1.0f, tolerance = 0.02f * self.skin_;
            if (HalfSpaces::find_nearest(planes, wanted, ease, tolerance, result.move)) continue;
            // It is squeezed, and can only keep from going deeper.
            planes.take_in_origin();
            if (!HalfSpaces::find_nearest(planes, wanted, ease, tolerance, result.move)) result.move = {};
        }
        result.stands = result.move.y <= floor + self.skin_;
        return result;
    }

    // It may not climb what is steep, so an upright plane keeps it behind the crease between that and the
    // ground. One along the slope's contour would lead it off the crease, and the drop would bring it back.
    TREADLE_INLINE void add_foot_of_slope(HalfSpaces& planes, const Touch& slope,
                                          Vec4<float> underfoot) const {
        constexpr float kLeastTilt = 1e-3f, kLeastCrease = 0.01f;
        const Vector across = level(slope.normal), ground = underfoot.xyz;
        if (slope.normal.y > kLeastUp && length(level(ground)) > kLeastTilt && is_gentle(ground)) {
            const float ratio = slope.normal.y / ground.y, least = slope.least - ratio * underfoot.w;
            const Vector outward = across - level(ground) * ratio;
            if (length(outward) > kLeastCrease) {
                planes.add(unit_or_zero(outward), minimum(least, 0.0f) / length(outward));
                return planes.add(slope.normal, slope.least);
            }
        }
        planes.add(unit_or_zero(across), slope.least / length(across));
    }

    TREADLE_INLINE void add_planes(HalfSpaces& planes, Touch touch, Manner manner, float highest, Vector from,
                                   Slide& result, float& floor) const {
        const Vector normal = touch.normal, across = level(normal);
        if (manner == kWalking && !is_gentle(normal)) {
            if (!result.wall) result.wall = touch;
            if (normal.y > 0.0f) return add_foot_of_slope(planes, touch, result.underfoot);
        }
        planes.add(normal, touch.least);
        if (manner == kWalking && is_gentle(normal)) result.underfoot = {normal, touch.least};
        if (manner == kRising && normal.y < 0.0f && !result.wall) result.wall = touch;
        if (manner < kFalling || normal.y <= 0.0f) return;
        // What it rests on from the start holds it there, or it would creep off an edge.
        const Vector then = touch.least > -kSlack * skin_ ? Vector{} : result.move * touch.share;
        const float stop = (touch.least - dot(across, then)) / normal.y;
        // It would weigh on a ball that is only against its foot, or be carried by it.
        const bool only_brushes = manner == kKeepingToGround && status_.footing == kOnGround &&
                                  stop > -skin_ && !is_gentle(normal) &&
                                  touch.piece.slot != status_.ground_slot &&
                                  step_.scene.bodies[touch.piece.slot].kind != kStatic;
        if (stop > floor && !only_brushes &&
            is_footing(*this, touch, minimum(highest, from.y + stop + own_.step_height + 2.0f * skin_))) {
            planes.add({0.0f, 1.0f, 0.0f}, floor = stop);
            result.ground = touch;
        } else if (floor == -kLargestFloat) {
            result.ground = touch;
        }
    }

    // It first tries to push what it could move, and only steps onto that if it has not given way.
    TREADLE_INLINE bool may_step_on(const Touch& wall) const {
        constexpr float kLeastGrip = 0.3f, kGivingSpeed = 0.05f, kGivingShare = 0.2f;
        const Body other = body_at(step_.scene, wall.piece.slot);
        if (other.record.controller) return false;
        if (other.record.kind != kDynamic ||
            kLeastGrip * other.record.mass * length(step_.gravity) > own_.push_force)
            return true;
        if (!status_.pushed || !is_dynamic(step_.scene, status_.pushed)) return false;
        const Body pushed = body_at(step_.scene, status_.pushed);
        const float if_free =
            minimum(-dot(status_.wish, wall.normal), own_.push_force * pushed.inverse_mass() * step_.dt);
        return length(pushed.velocity - status_.ground_velocity) <
               maximum(kGivingSpeed * radius_, kGivingShare * if_free);
    }

    TREADLE_INLINE Slide walk(Vector wanted) {
        const Slide plain = slide(*this, at_, wanted, kWalking);
        const Vector from = at_;
        at_ = from + plain.move;
        if (!plain.wall) return plain;
        if (status_.footing != kOnGround) {
            const Vector outward = unit_or_zero(level(plain.wall.normal));
            status_.ground_velocity = add_scaled(status_.ground_velocity, outward,
                                                 -minimum(dot(status_.ground_velocity, outward), 0.0f));
            return plain;
        }
        const float gain = 0.02f * dot(wanted, wanted);
        if (own_.step_height == 0.0f || dot(wanted - plain.move, wanted) <= gain || !may_step_on(plain.wall))
            return plain;
        const Vector lift = slide(*this, from, {0.0f, own_.step_height + 2.0f * skin_, 0.0f}, kRising).move;
        if (length(level(lift)) > length(wanted) + radius_) return plain;
        const Slide raised = slide(*this, from + lift, wanted, kWalking);
        if (dot(lift + raised.move - plain.move, wanted) <= gain) return plain;
        const float highest = status_.ground_point.y + own_.step_height + 2.0f * skin_;
        const Vector over = from + lift + raised.move;
        const Slide down =
            slide(*this, over, {0.0f, from.y - over.y - length(wanted), 0.0f}, kFalling, highest);
        const Vector end = over + down.move;
        if (!down.stands || down.ground.point.y > highest || dot(end - at_, wanted) <= gain) return plain;
        // It only came down the slope that had stopped it, to beside where it was.
        if (-dot(down.move, wanted) > dot(end - at_, wanted) &&
            end.y - at_.y < 0.5f * length(level(end - at_)))
            return plain;
        at_ = end, stand_on(down.ground, kOnGround);
        return raised;
    }

    TREADLE_INLINE void stand_on(const Touch& ground, Footing footing) {
        status_.footing = footing, status_.ground_slot = ground.piece.slot;
        status_.ground = step_.scene.bodies[ground.piece.slot].id;
        status_.ground_point = ground.point, status_.ground_normal = ground.normal;
        if (footing == kOnGround) status_.rise = 0.0f;
    }

    TREADLE_INLINE void note_obstacle(const Touch& wall, Vector wanted) {
        if (!wall || !(dot(wall.normal, wanted) < 0.0f)) return;
        status_.obstacle = step_.scene.bodies[wall.piece.slot].id, status_.obstacle_normal = wall.normal;
    }

    // It keeps the speed of the ground that it leaves.
    TREADLE_INLINE void leave_ground(float speed) {
        status_.rise = speed + (status_.footing == kOnGround ? status_.ground_velocity.y : 0.0f);
        status_.ground_velocity.y = 0.0f;
        status_.footing = kInAir, status_.ground = -1, status_.ground_normal = {};
    }

    // One that is turned aside ends a little over its footing, so it goes on from there.
    TREADLE_INLINE Slide drop(float reach) const {
        constexpr int kMostTries = 4;
        const float highest = maximum(status_.ground_point.y, at_.y) + own_.step_height + 2.0f * skin_;
        Slide down{};
        TREADLE_ROLLED
        for (int tries = 0; tries < kMostTries; ++tries) {
            const Vector so_far = down.move;
            const Slide rest =
                slide(*this, at_ + so_far, {0.0f, -reach - so_far.y, 0.0f}, kKeepingToGround, highest);
            if (tries > 0 && !rest.stands) break;
            down = rest, down.move = so_far + rest.move;
            if (!rest.stands || !rest.is_turned || rest.move.y > -kSlack * skin_) break;
        }
        return down;
    }

    // To behind where its walk began. It would then go up and down for ever, so it stays there.
    TREADLE_INLINE bool slides_back(const Slide& down, Vector start, Vector wanted) const {
        return (down.stands || at_.y > start.y + 0.1f * skin_) && length(level(down.move)) > 0.1f * skin_ &&
               dot(down.move, wanted) < 0.0f && dot(at_ + down.move - start, wanted) < 0.0f;
    }

    // A move that is nearly all to the side may be undone by the next, as the sweeps have some slack.
    static TREADLE_INLINE bool gains_nothing(Vector move, Vector wanted) {
        constexpr float kLeastGain = 0.01f;
        return dot(move, wanted) < kLeastGain * dot(wanted, wanted);
    }

    // Head on against a slope, where the least change of facet would turn it the other way.
    static TREADLE_INLINE bool stalls(const Touch& wall, Vector move, Vector wanted) {
        return wall && wall.normal.y > kLeastUp && gains_nothing(move, wanted);
    }

    // This wall and the last one turn it opposite ways, at so flat an angle that a sweep finds only one.
    TREADLE_INLINE bool is_cornered(Vector wall, Vector move, Vector wanted) const {
        constexpr float kLeastCosine = 0.9f;
        const Vector last = status_.obstacle_normal;
        return dot(wall, last) > kLeastCosine && cross(wall, wanted).y * cross(last, wanted).y < 0.0f &&
               gains_nothing(move, wanted);
    }

    // A drop that would also take it further than `aside`, or far in any case, is a fall.
    TREADLE_INLINE void keep_to_ground(const Slide& down, float aside) {
        if (!down.stands || length(level(down.move)) > clamp(aside, skin_, 0.25f * radius_))
            return leave_ground(0.0f);
        at_ = at_ + down.move;
        stand_on(down.ground, kOnGround);
    }

    TREADLE_INLINE void fall(float wished_speed, float lifted) {
        constexpr float kLeastProgress = 0.01f;   // of a fall that is not wedged
        constexpr float kHighestFoothold = 0.7f;  // of its radius, over its feet
        float gain = step_.gravity.y * own_.gravity_scale * step_.dt;
        // While it climbs, gravity only wears off a jump.
        if (wished_speed > 0.0f)
            status_.rise = maximum(status_.rise, 0.0f), gain = maximum(gain, -status_.rise);
        const float wanted = (status_.rise + 0.5f * gain + wished_speed) * step_.dt - lifted;
        const Slide moved = slide(*this, at_, {0.0f, wanted, 0.0f}, wanted > 0.0f ? kRising : kFalling,
                                  at_.y + kHighestFoothold * radius_);
        at_ = at_ + moved.move, status_.rise += gain;
        status_.footing = kInAir, status_.ground = -1, status_.ground_normal = {};
        if (wanted > 0.0f && moved.move.y < 0.9f * wanted)
            status_.rise = minimum(status_.rise, maximum(moved.move.y / step_.dt, 0.0f));
        note_obstacle(moved.wall, {0.0f, wanted, 0.0f});
        // Between steep slopes it can neither fall nor stand, and must be able to jump out.
        const bool is_wedged = wanted < -4.0f * skin_ && moved.move.y > kLeastProgress * wanted;
        if (moved.ground) stand_on(moved.ground, moved.stands || is_wedged ? kOnGround : kOnSteepGround);
        if (status_.footing != kOnGround) return;
        status_.ground_velocity = {};
        // A fall, too, may end a little over its footing.
        if (!moved.stands) return;
        const Slide rest = drop(0.25f * radius_);
        if (rest.stands) at_ = at_ + rest.move, stand_on(rest.ground, kOnGround);
    }

    // The sweeps know nothing of it, so they may have left it in the air, or on what lies beneath.
    TREADLE_INLINE void keep_to_soft_body(float floor, bool was_on_ground, float wished_speed) {
        const float rise = floor - at_.y;
        const bool snaps = was_on_ground && status_.footing != kOnGround &&
                           -rise < maximum(own_.snap_distance, 4.0f * skin_);
        if (rise <= 0.0f && !snaps) return;
        at_ = at_ + slide(*this, at_, {0.0f, rise, 0.0f}, kRising).move;
        if (status_.rise > 0.0f || wished_speed > 0.0f) return;
        stand_on({{kWorldSlot, 0}, 0.0f, {0.0f, 1.0f, 0.0f}, at_}, kOnGround);
        status_.ground = -1, status_.ground_velocity = {};
    }

    // At the height of the body's centre, so that a crate slides rather than tips.
    TREADLE_INLINE void push(const Touch& wall) {
        const Body other = body_at(step_.scene, wall.piece.slot);
        const Vector along = unit_or_zero(level(wall.normal)) * -1.0f;
        const float height = clamp(other.centre().y, at_.y, at_.y + body_.shape().high.y);
        const Vector point{wall.point.x, height, wall.point.z};
        const float lacking = dot(status_.wish + status_.ground_velocity - other.velocity_at(point), along);
        if (!(dot(status_.wish, along) > 0.0f)) return;
        const Vector lever = cross(point - other.centre(), along);
        const float mass =
            1.0f / (other.inverse_mass() + dot(lever, other.inverse_inertia(other.rotation) * lever));
        const float force = clamp(mass * lacking / step_.dt, 0.0f, own_.push_force);
        add_load(step_.loads[wall.piece.slot].steady, other.record.mass, along * force,
                 point - other.centre());
        keep_awake(step_.scene, status_.pushed = wall.piece.slot);
    }

    TREADLE_INLINE void weigh(bool has_moved) const {
        const Body ground = body_at(step_.scene, status_.ground_slot);
        const Vector weight =
            bearable(step_, ground.record, step_.gravity * (own_.mass * own_.gravity_scale));
        add_load(step_.loads[status_.ground_slot].steady, ground.record.mass, weight,
                 status_.ground_point - ground.centre());
        if (has_moved) keep_awake(step_.scene, status_.ground_slot);
    }

    TREADLE_INLINE void publish(int slot, const Slide& walked, int earlier_ground) {
        constexpr float kStillShare = 0.1f;  // of the skin: less is only the sweeps' rounding
        const bool is_led =
            dot(carry_, carry_) + dot(status_.wish, status_.wish) > 0.0f || status_.footing != kOnGround;
        const bool has_moved = length(at_ - body_.position) > (is_led ? 0.0f : kStillShare * skin_);
        status_.pushed = 0;
        if (walked.wall && is_dynamic(step_.scene, walked.wall.piece.slot)) push(walked.wall);
        if (status_.footing == kOnGround && is_dynamic(step_.scene, status_.ground_slot))
            weigh(dot(status_.wish, status_.wish) > 0.0f || status_.ground != earlier_ground);
        step_.scene.next.velocities[own_.body] =
            has_moved ? (at_ - body_.position) * (1.0f / step_.dt) : Vector{};
        step_.scene.next.status[own_.body].asleep = !has_moved;
        step_.scene.next.controllers[slot] = status_;
    }

    const RigidStep& step_;
    const ControllerRecord& own_;
    const Body body_;
    ControllerStatus status_;
    const float radius_, skin_, least_up_;
    const Vector carry_;
    Surroundings<Group> around_;
    Vector at_;
};

// Once the tree of bodies is fitted.
template <class Group>
TREADLE_INLINE void move_controller(const RigidStep& step, int slot) {
    const int body = step.controllers[slot].body;
    if (is_present(step.scene.bodies[body]) && !step.scene.next.status[body].failed)
        Walker<Group>(step, slot).run(slot);
}

}  // namespace treadle
