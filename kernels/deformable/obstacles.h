// What an item touches and hangs from in a frame. Each thread of its team has its own Obstacles.
#pragma once

#include "deformable/body_contacts.h"

namespace treadle {

class Obstacles {
    using Vector = Vec3<float>;

  public:
    TREADLE_INLINE Obstacles(const DeformableRecord& item, const DeformableFrame& frame, int substeps)
        : item_(item),
          frame_(frame),
          near_(item.work->near),
          pushed_(item.work->pushed),
          near_count_(item.work->near_count),
          pushed_count_(item.work->pushed_count),
          substeps_(substeps),
          duration_(frame.dt / substeps) {}

    TREADLE_INLINE const DeformableRecord& item() const { return item_; }
    TREADLE_INLINE const DeformableFrame& frame() const { return frame_; }
    TREADLE_INLINE int substeps() const { return substeps_; }
    TREADLE_INLINE float duration() const { return duration_; }
    TREADLE_INLINE bool any() const { return near_count_ > 0; }  // the same for the whole team

    // Moves what the last substep has pushed. It has two barriers if there is any such thing, and else none.
    template <class Team>
    TREADLE_INLINE void begin_substep(Team& team, int substep) {
        substep_ = substep;
        if (!pushed_count_) return;
        team.sync();
        team.for_each_single(pushed_count_, [&](int index) {
            PushedBody& copy = pushed_[index];
            if (substep) finish_substep(copy, frame_.proxies[copy.slot], duration_);
            place_copy(copy, frame_.proxies[copy.slot], duration_);
        });
        team.sync();
    }

    // Finds what a ball meets on its way. visit(contact) returns the Response of the touching point, or what
    // it expects that to be, and later contacts are found from there. What ends behind a mesh stays there.
    template <class Visit>
    TREADLE_INLINE void touch_point(Probe probe, float radius, Visit visit) const {
        if (probe.inverse_mass > 0.0f) touch_bodies<false>(probe, probe, radius, visit);
    }

    // Likewise the capsule between two balls, where it touches between its ends.
    template <class Visit>
    TREADLE_INLINE void touch_segment(Probe a, Probe b, float radius, Visit visit) const {
        if (a.inverse_mass + b.inverse_mass > 0.0f) touch_bodies<true>(a, b, radius, visit);
    }

    // For a solver that meets spheres and capsules by a closed form of its own: visit(proxy, motion) for each
    // that does not give way, as the substep starts.
    template <class Visit>
    TREADLE_INLINE void for_each_round(Visit visit) const {
        TREADLE_ROLLED
        for (int index = 0; index < near_count_; ++index) {
            const NearBody near = near_[index];
            const BodyProxy& body = frame_.proxies[near.slot];
            if (near.is_touched && is_round(near)) visit(body, coasting(body, substep_ * duration_));
        }
    }

    // All the rest.
    TREADLE_INLINE Obstacles but_for_round() const {
        Obstacles rest = *this;
        rest.skips_round_ = true;
        return rest;
    }

    TREADLE_INLINE bool are_all_round() const {
        for (int index = 0; index < near_count_; ++index) {
            if (near_[index].is_touched && !is_round(near_[index])) return false;
        }
        return true;
    }

    // A contact's inverse mass allows for as many others as the last substep had, which in a blow is too few.
    // A solver that lists its contacts first can claim each once in a substep. After a barrier, it must then
    // multiply the inverse mass of every one by its obstacle's `crowding`.
    TREADLE_INLINE void claim(const ObstacleContact& contact) const {
        if (contact.inverse_mass > 0.0f) add_atomically(pushed_[contact.obstacle].claims, 1);
    }

    TREADLE_INLINE float crowding(int obstacle) const {
        return obstacle < 0 ? 1.0f : claimed_shares_of(pushed_[obstacle]) / shares_of(pushed_[obstacle]);
    }

    // Gives the obstacle an impulse, once for a contact.
    TREADLE_INLINE void push(const ObstacleContact& contact, Vector impulse) const {
        if (contact.inverse_mass == 0.0f) return;
        PushedBody& copy = pushed_[contact.obstacle];
        const float load = contact.inverse_mass /
                           (claimed_shares_of(copy) * (contact.own_inverse_mass + contact.inverse_mass));
        add_push(copy, frame_.proxies[copy.slot], impulse, cross(contact.point - copy.after.centre, impulse),
                 load);
        add_atomically(copy.contacts, 1);
    }

    // `attachment` counts the item's. A point that starts the frame away from its place gets there by the
    // end.
    TREADLE_INLINE Hold hold(int attachment) const {
        const Attachment& own = item_.attachments[attachment];
        const Vector start = last_output(item_, frame_).positions[own.point];
        Hold hold{own.kind == kOnTarget ? own.place : start, {}, {{}, 1.0f}, {}, {}, false};
        Vector gap = start - hold.position;
        float eased = 0.0f, rushed = 1.0f;
        if (const int slot = body_holding(own, frame_); slot >= 0) {
            const BodyProxy& body = frame_.proxies[slot];
            const PushedBody* copy = copy_of(slot);
            const BodyMotion motion = copy ? copy->after : coasting(body, (substep_ + 1) * duration_);
            const Vector arm = own.place - body.shape->centre;
            gap = start - (body.centre + rotate(body.rotation, arm));
            hold.position = motion.centre + rotate(motion.rotation, arm);
            hold.velocity = velocity_at(motion, hold.position);
            hold.rotation = compose(motion.rotation, own.rotation), hold.spin = motion.spin;
            if (copy) hold.mobility = scaled(mobility_at(*copy, body, hold.position), shares_of(*copy));
            if (copy) eased = copy->eased, rushed = copy->rushed;
            hold.gives_way = copy && copy->sharers > 0.0f;
        }
        const float left = gap_left(eased, rushed, substep_ + 1, substeps_);
        hold.position = add_scaled(hold.position, gap, left);
        hold.velocity =
            add_scaled(hold.velocity, gap, (left - gap_left(eased, rushed, substep_, substeps_)) / duration_);
        return hold;
    }

    // Gives the holder an impulse at the attachment, and an angular one. It moves by them from the next
    // substep, so the point ends this one at hold.position + hold.mobility * impulse * duration().
    TREADLE_INLINE void pull(int attachment, Vector impulse, Vector twist = {}) const {
        const Attachment& own = item_.attachments[attachment];
        const int slot = body_holding(own, frame_);
        if (PushedBody* copy = slot >= 0 ? copy_of(slot) : nullptr) {
            const BodyProxy& body = frame_.proxies[slot];
            const Vector arm = rotate(copy->after.rotation, own.place - body.shape->centre);
            add_push(*copy, body, impulse, cross(arm, impulse) + twist, 0.0f);
        }
    }

    // After the last substep: the same bodies in the frame's last instant.
    TREADLE_INLINE Obstacles at_end() const {
        constexpr int kInstants = 1 << 16;
        Obstacles end = *this;
        end.substeps_ = kInstants, end.substep_ = kInstants - 1, end.duration_ = frame_.dt / kInstants;
        return end;
    }

    // For `end_frame`, after a barrier.
    template <class Team>
    TREADLE_INLINE void hand_over(Team& team) const {
        if (pushed_count_ && team.leads()) hand_over_copies(item_, frame_, duration_);
    }

  private:
    TREADLE_INLINE bool is_round(const NearBody& near) const {
        return near.pushed < 0 && frame_.proxies[near.slot].shape->kind <= kCapsule;
    }

    // Holders come first in the list.
    TREADLE_INLINE PushedBody* copy_of(int slot) const {
        for (int index = 0; index < pushed_count_ && pushed_[index].holds; ++index) {
            if (pushed_[index].slot == slot) return pushed_ + index;
        }
        return nullptr;
    }

    template <bool IsSegment, class Visit>
    TREADLE_INLINE void touch_bodies(Probe& a, Probe& b, float radius, Visit visit) const {
        TREADLE_ROLLED
        for (int index = 0; index < near_count_; ++index) {
            const NearBody near = near_[index];
            const BodyProxy& body = frame_.proxies[near.slot];
            const PushedBody* copy = near.pushed < 0 ? nullptr : pushed_ + near.pushed;
            if (!near.is_touched || (skips_round_ && is_round(near))) continue;
            if (!may_touch<IsSegment>(body, copy, a, b, radius)) continue;
            const int most = body.shape->has_parts() ? kMostContactsWithParts : 1;
            TREADLE_ROLLED
            for (int found = 0; found < most; ++found) {
                ObstacleContact contact;
                if (!find_contact<IsSegment>({body, copy, substep_ * duration_, duration_}, a, b, radius,
                                             contact))
                    break;
                contact.friction = item_.friction, contact.obstacle = near.pushed, contact.slot = near.slot;
                follow<IsSegment>(a, b, contact, visit(contact));
                if (copy && contact.inverse_mass > contact.own_inverse_mass) break;  // it gives way instead
            }
        }
    }

    template <bool IsSegment>
    TREADLE_INLINE void follow(Probe& a, Probe& b, const ObstacleContact& contact,
                               const Response& response) const {
        const auto move = [&](Probe& probe, float share) {
            probe.to = add_scaled(probe.to, response.shift, share);
            probe.from =
                add_scaled(probe.from, add_scaled(response.shift, response.velocity, -duration_), share);
        };
        if constexpr (IsSegment) {
            move(a, (1.0f - contact.share) * a.inverse_mass / contact.own_inverse_mass);
            move(b, contact.share * b.inverse_mass / contact.own_inverse_mass);
        } else {
            move(a, 1.0f);
        }
    }

    const DeformableRecord& item_;
    const DeformableFrame& frame_;
    const NearBody* near_;
    PushedBody* pushed_;
    int near_count_, pushed_count_;
    int substeps_, substep_ = 0;
    float duration_;
    bool skips_round_ = false;
};

}  // namespace treadle
