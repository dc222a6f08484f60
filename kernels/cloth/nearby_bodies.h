// Once a frame, finds the rigid bodies that a cloth may touch.
#pragma once

#include "cloth/local_frame.h"
#include "cloth/near_colliders.h"
#include "core/slots.h"
#include "coupling/body_delta.h"
#include "geometry/ground.h"
#include "geometry/surfaces.h"

namespace treadle {

constexpr int kOwnDeltas = 64;  // a cloth that pushes more bodies takes a slot of the DeltaPool

// Each cloth has this header, a bit for each 64 bodies, a NearbyWord for each 64 bodies, and, if it pushes
// bodies, up to kOwnDeltas of BodyDelta.
struct NearbyHeader {
    Box placed;  // around positions that the user has set
    Box box;     // what was searched, in world space
    BodyDelta* deltas;
    Bits support;  // this and the next three are for cloth/loads.h. Zero if there is none
    Vec3<float> support_velocity;
    float impact, ploughing;
    int woken, any;  // the last has bits of Found
    int delta_count, pool_slot;
};

enum Found : int { kFoundBody = 1, kFoundGround = 2, kFoundBarrier = 4 };

// Scenery that cloth could be pushed right through. See cloth/barriers.h.
TREADLE_INLINE bool is_barrier(const BodyProxy& body) {
    if (!body.shape || body.inverse_mass > 0.0f) return false;
    const ShapeRecord& shape = *body.shape;
    if (shape.kind == kMesh) return !has_ground(&shape);
    return shape.kind > kCapsule && shape.has_volume() && 2.0f * shape.inner < kGroundDepth;
}

struct NearbyWord {
    Bits near;
    Bits clear;       // those that have parts, but none in the header's box
    Bits borne;       // the dynamic ones that the cloth may have to hold up
    int first_delta;  // of the near ones
};

// Where a vertex starts the frame, in the cloth's own space.
TREADLE_INLINE Vec3<float> starting_position(const ClothRecord& cloth, const FrameInput& frame, int vertex) {
    const ClothOutput last = last_output(cloth, frame);
    if (last.status->started || (commands_of(cloth, frame) & kPositionsPlaced)) return last.positions[vertex];
    return unpack(cloth.pins.rest[cloth.fabric.particle_of_vertex[vertex]]).xyz;
}

// The cloth's bounds in world space, with a margin for its own speed and for being dragged. `placed`
// is empty, and in memory that the team shares.
template <class Team>
TREADLE_INLINE Box reach_of(Team& team, const ClothRecord& cloth, const FrameInput& frame, Box& placed) {
    const ClothOutput last = last_output(cloth, frame);
    const ClothStatus& status = *last.status;
    const int commands = commands_of(cloth, frame);
    const float dt = static_cast<float>(frame.dt);
    Box local = bounds_at_top_speed(status, frame);
    if (!status.started || (commands & (kPositionsPlaced | kVelocitiesPlaced))) {
        Box own;
        team.for_each_single(cloth.fabric.vertex_count, [&](int vertex) {
            const Vec3<float> point = starting_position(cloth, frame, vertex);
            own.add(point);
            if (status.started || (commands & kVelocitiesPlaced))
                own.add(add_scaled(point, last.velocities[vertex], 2.0f * dt));
        });
        merge_box(team, own, placed.low, placed.high);
        team.sync();
        local = placed;
    }
    local = expected_box(local, cloth.settings, frame);
    const auto in_world = [&](const Pose& pose) {
        return placing(pose.rotation, to_world(pose, {})).place(local);
    };
    Box box = in_world(cloth.settings.pose);
    if (status.started && !(commands & kTeleport)) box.add(in_world(status.to.pose));
    return box;
}

class NearbyBodies {
  public:
    TREADLE_INLINE NearbyBodies(void* memory, const FrameInput& frame)
        : header_(static_cast<NearbyHeader*>(memory)), count_(memory ? frame.body_count : 0) {}

    TREADLE_INLINE bool any() const { return count_ && header_->any; }
    TREADLE_INLINE bool any_ground() const { return count_ && (header_->any & kFoundGround); }
    TREADLE_INLINE bool any_barrier() const { return count_ && (header_->any & kFoundBarrier); }
    TREADLE_INLINE int words() const { return (count_ + 63) / 64; }
    TREADLE_INLINE const Box& box() const { return header_->box; }
    TREADLE_INLINE bool is_clear(int slot) const { return word_at(slot / 64).clear >> slot % 64 & 1; }

    TREADLE_INLINE NearbyHeader& header() const { return *header_; }
    TREADLE_INLINE bool is_borne(int slot) const { return word_at(slot / 64).borne >> slot % 64 & 1; }
    TREADLE_INLINE void mark_borne(int slot) const {
        set_bits_atomically(word_at(slot / 64).borne, Bits{1} << slot % 64);
    }

    TREADLE_INLINE BodyDelta& delta(int slot) const {
        const NearbyWord& word = word_at(slot / 64);
        return header_->deltas[word.first_delta + count_bits(word.near & ((Bits{1} << slot % 64) - 1))];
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
        for (Bits left = word_at(word).near; left; left &= left - 1) visit(64 * word + lowest_bit(left));
    }

    template <class Team, class Visit>
    TREADLE_INLINE void for_each_delta(Team& team, Visit visit) const {
        team.for_each_single(
            words(), [&](int word) { for_each_in(word, [&](int slot) { visit(delta(slot), slot); }); });
    }

    // Whether `find` works out a box.
    TREADLE_INLINE bool has_searched() const { return count_ > 0; }

    // Returns whether any of them keeps the cloth awake.
    template <class Team>
    TREADLE_INLINE bool find(Team& team, const ClothRecord& cloth, const FrameInput& frame) const {
        if (!has_searched()) return false;
        if (team.leads()) *header_ = {};
        team.for_each_single(groups(), [&](int group) { summary()[group] = 0; });
        team.for_each_single(words(), [&](int word) { word_at(word) = {}; });
        team.sync();
        const Box box = reach_of(team, cloth, frame, header_->placed);
        if (team.leads()) header_->box = box;
        const ClothSettings& settings = cloth.settings;
        const auto mark = [&](int slot) {
            const BodyProxy& body = frame.proxies[slot];
            set_bits_atomically(word_at(slot / 64).near, Bits{1} << slot % 64);
            set_bits_atomically(summary()[slot / 4096], Bits{1} << slot / 64 % 64);
            set_bits_atomically(header_->any, kFoundBody | (has_ground(body.shape) ? kFoundGround : 0));
            if (body.moving || (settings.pushes_bodies && body.inverse_mass > 0.0f)) header_->woken = 1;
        };
        team.for_each_single(count_, [&](int slot) {
            const BodyProxy& body = frame.proxies[slot];
            if (!may_meet(box, body) || !collides(settings, body)) return;
            mark(slot);
            if (is_clear_of(box, body)) {
                set_bits_atomically(word_at(slot / 64).clear, Bits{1} << slot % 64);
            } else if (is_barrier(body)) {
                set_bits_atomically(header_->any, kFoundBarrier);
            }
        });
        team.for_each_single(cloth.attachments.rows, [&](int index) {
            if (const int slot = pinned_body_of(cloth, frame, index)) mark(slot);
        });
        team.sync();
        return header_->woken;
    }

    // Gives each of them a BodyDelta of zero. Which one it gets changes no result.
    template <class Team>
    TREADLE_INLINE void take_deltas(Team& team, const DeltaPool* pool) const {
        team.for_each_single(words(), [&](int index) {
            NearbyWord& word = word_at(index);
            if (word.near) word.first_delta = add_atomically(header_->delta_count, count_bits(word.near));
        });
        team.sync();
        if (team.leads()) {
            header_->deltas = reinterpret_cast<BodyDelta*>(&word_at(words()));
            if (header_->delta_count > kOwnDeltas) {
                header_->pool_slot = take_slot(pool->locks, pool->count, 0);
                header_->deltas =
                    pool->deltas + static_cast<long long>(header_->pool_slot) * pool->deltas_per_slot;
            }
        }
        team.sync();
        for_each_delta(team, [](BodyDelta& delta, int) { delta = {}; });
        team.sync();
    }

    template <class Team>
    TREADLE_INLINE void release_deltas(Team& team, const DeltaPool* pool) const {
        if (header_->delta_count <= kOwnDeltas) return;
        team.sync();
        if (team.leads()) release_slot(pool->locks, header_->pool_slot);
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
        return !(solid_surface(*body.shape, middle + body.shape->centre).w > 4.0f * length(box.half()));
    }

    // A level's own box meets every cloth in it, though its triangles may be far away.
    static TREADLE_INLINE bool is_clear_of(const Box& box, const BodyProxy& body) {
        if (!body.shape || !body.shape->has_parts() || body.moving) return false;
        const Quaternion back = inverse(body.rotation);
        const Box local = placing(back, body.shape->centre - rotate(back, body.centre)).place(box);
        bool is_clear = true;
        walk_parts(
            *body.shape, [&](const Box& other) { return is_clear && local.meets(other); },
            [&](int) { is_clear = false; });
        return is_clear;
    }

    TREADLE_INLINE int groups() const { return (words() + 63) / 64; }
    TREADLE_INLINE Bits* summary() const { return reinterpret_cast<Bits*>(header_ + 1); }
    TREADLE_INLINE NearbyWord& word_at(int index) const {
        return reinterpret_cast<NearbyWord*>(summary() + groups())[index];
    }

    NearbyHeader* header_;
    int count_;
};

}  // namespace treadle
