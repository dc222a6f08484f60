// Once a frame, finds the rigid bodies that a cloth may touch.
#pragma once

#include "cloth/local_frame.h"
#include "core/atomics.h"
#include "coupling/body_delta.h"
#include "geometry/surfaces.h"

namespace treadle {

// Each cloth has this header, a bit for each 64 bodies, a bit for each body, and, if it pushes bodies, a
// BodyDelta for each.
struct NearbyHeader {
    Box box;
    int woken, any;
};

class NearbyBodies {
  public:
    TREADLE_INLINE NearbyBodies(void* memory, const FrameInput& frame)
        : header_(static_cast<NearbyHeader*>(memory)), count_(memory ? frame.body_count : 0) {}

    TREADLE_INLINE bool any() const { return count_ && header_->any; }
    TREADLE_INLINE int words() const { return (count_ + 63) / 64; }
    TREADLE_INLINE BodyDelta& delta(int slot) const {
        return reinterpret_cast<BodyDelta*>(bits() + words())[slot];
    }

    template <class Visit>
    TREADLE_INLINE void for_each(Visit visit) const {
        for (int group = 0; group < groups(); ++group) {
            for (Bits left = summary()[group]; left; left &= left - 1)
                for_each_in(64 * group + lowest_bit(left), visit);
        }
    }

    template <class Visit>
    TREADLE_INLINE void for_each_in(int word, Visit visit) const {
        for (Bits left = bits()[word]; left; left &= left - 1) visit(64 * word + lowest_bit(left));
    }

    template <class Team, class Visit>
    TREADLE_INLINE void for_each_delta(Team& team, Visit visit) const {
        team.for_each_single(
            words(), [&](int word) { for_each_in(word, [&](int slot) { visit(delta(slot), slot); }); });
    }

    // Returns whether any of them keeps the cloth awake.
    template <class Team>
    TREADLE_INLINE bool find(Team& team, const ClothRecord& cloth, const FrameInput& frame) const {
        if (count_ == 0) return false;
        if (team.leads()) *header_ = {};
        team.for_each_single(groups() + words(), [&](int word) { summary()[word] = 0; });
        team.sync();
        const Box box = reach_of(team, cloth, frame);
        const ClothSettings& settings = cloth.settings;
        const auto mark = [&](int slot) {
            const BodyProxy& body = frame.proxies[slot];
            set_bits_atomically(bits()[slot / 64], Bits{1} << slot % 64);
            set_bits_atomically(summary()[slot / 4096], Bits{1} << slot / 64 % 64);
            header_->any = 1;
            if (body.moving || (settings.pushes_bodies && body.inverse_mass > 0.0f)) header_->woken = 1;
        };
        team.for_each_single(count_, [&](int slot) {
            if (may_meet(box, frame.proxies[slot]) && collides(settings, frame.proxies[slot])) mark(slot);
        });
        team.for_each_single(cloth.attachments.rows, [&](int index) {
            if (const int slot = pinned_body_of(cloth, frame, index)) mark(slot);
        });
        team.sync();
        return header_->woken;
    }

    static TREADLE_INLINE bool collides(const ClothSettings& settings, const BodyProxy& body) {
        return (settings.collision_group & body.mask) && (body.group & settings.collision_mask);
    }

    // The slot of the body that a particle is pinned to, or zero.
    TREADLE_INLINE int pinned_body_of(const ClothRecord& cloth, const FrameInput& frame, int index) const {
        const int slot = cloth.attachments.rows ? static_cast<int>(cloth.attachments.targets[index].w) : 0;
        return slot > 0 && slot < count_ && frame.proxies[slot].shape ? slot : 0;
    }

  private:
    // A plane's box is infinite. Its surface gets a wide margin, since nothing else stops a falling cloth.
    static TREADLE_INLINE bool may_meet(const Box& box, const BodyProxy& body) {
        if (!box.meets(load_box(body.box, 0))) return false;
        if (!body.shape || body.shape->kind != kPlane || body.moving) return true;
        const Vec3<float> middle = unrotate(body.rotation, (box.low + box.high) * 0.5f - body.centre);
        return !(surface_of(*body.shape, middle + body.shape->centre, 0.0f).w > 4.0f * length(box.half()));
    }

    TREADLE_INLINE int groups() const { return (words() + 63) / 64; }
    TREADLE_INLINE Bits* summary() const { return reinterpret_cast<Bits*>(header_ + 1); }
    TREADLE_INLINE Bits* bits() const { return summary() + groups(); }

    // The cloth's bounds in world space, with a margin for its own speed and for being dragged.
    template <class Team>
    TREADLE_INLINE Box reach_of(Team& team, const ClothRecord& cloth, const FrameInput& frame) const {
        const ClothOutput last = last_output(cloth, frame);
        const ClothStatus& status = *last.status;
        const int commands = cloth.command_frame == frame.number ? cloth.commands : 0;
        const float dt = static_cast<float>(frame.dt);
        Box local = Box{status.low, status.high}.grown(2.0f * square_root(status.top_speed_squared) * dt);
        if (!status.started || (commands & (kPositionsPlaced | kVelocitiesPlaced))) {
            Box own;
            team.for_each_single(cloth.fabric.vertex_count, [&](int vertex) {
                const Vec3<float> point =
                    status.started || (commands & kPositionsPlaced)
                        ? last.positions[vertex]
                        : unpack(cloth.pins.rest[cloth.fabric.particle_of_vertex[vertex]]).xyz;
                own.add(point);
                if (status.started || (commands & kVelocitiesPlaced))
                    own.add(add_scaled(point, last.velocities[vertex], 2.0f * dt));
            });
            merge_box(team, own, header_->box.low, header_->box.high);
            team.sync();
            local = header_->box;
        }
        local = local.grown(0.2f * length(local.half()) + length(frame.gravity) * dt * dt +
                            cloth.settings.thickness);
        const auto in_world = [&](const Pose& pose) {
            return placing(pose.rotation, to_world(pose, {})).place(local);
        };
        Box box = in_world(cloth.settings.pose);
        if (status.started && !(commands & kTeleport)) box.add(in_world(status.to.pose));
        return box;
    }

    NearbyHeader* header_;
    int count_;
};

}  // namespace treadle
