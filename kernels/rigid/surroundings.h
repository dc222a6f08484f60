// What is around a controller, and the first of it that its capsule meets along a straight path.
//
// Kinematic bodies are taken where they end the step. A dynamic one only counts as moving towards the
// capsule: were it followed, the capsule, which nothing can stop, would keep it going.
#pragma once

#include "geometry/convex_cast.h"
#include "rigid/pair_test.h"

namespace treadle {

struct Piece {
    int slot, part;
};

// The capsule stays clear of a piece if the dot product of `normal` with its move is at least `least`.
struct Touch {
    Piece piece;
    float share;  // of the move. It is over 1 if nothing was met
    Vec3<float> normal, point;
    float least;

    TREADLE_INLINE explicit operator bool() const { return share <= 1.0f; }
};

template <class Group>
class Surroundings {
    using Vector = Vec3<float>;

  public:
    // `carry` is how far its ground takes it in this step.
    TREADLE_INLINE Surroundings(const RigidStep& step, const ControllerRecord& controller, int ground,
                                Vector carry, float skin)
        : step_(step),
          controller_(controller),
          body_(body_at(step.scene, controller.body).only(0)),
          ground_(ground),
          carry_(carry),
          skin_(skin) {}

    TREADLE_INLINE Box box_at(Vector place) const {
        return placing(body_.rotation, place).place(body_.shape().bounds()).grown(2.0f * skin_);
    }

    // Paths within `box` then need no walk of the trees, unless it holds very much.
    TREADLE_INLINE void gather(const Box& box) {
        gathered_ = box, count_ = 0;
        walk(box, [&](Piece piece) {
            if (count_ < kMostPieces) pieces_[count_] = piece;
            ++count_;
        });
    }

    // With `as_all_move`, the path is from the start of the step. is_known(piece) skips one.
    template <class IsKnown>
    TREADLE_INLINE Touch first_touch(Vector from, Vector move, bool as_all_move, IsKnown is_known) const {
        Box box = box_at(from);
        box.add(box_at(from + move));
        Touch first{{}, kLargestFloat};
        const auto try_piece = [&](Piece piece) {
            const Touch own = is_known(piece) ? Touch{piece, kLargestFloat}
                                              : touch(*this, piece, box, from, move, as_all_move);
            if (own.share < first.share) first = own;
            return -own.share;
        };
        if (count_ > kMostPieces || !gathered_.contains(box))
            return walk(box.grown(length(move)), try_piece), first;
        const Best best = Group::best(count_, [&](int index) { return try_piece(pieces_[index]); });
        return Group::of_lane_with(best, count_, first);
    }

    // As the paths take it.
    TREADLE_INLINE Body arrived(int slot) const {
        Body body = body_at(step_.scene, slot);
        if (body.record.kind == kStatic || body.record.controller) return body;
        const Vector centre = add_scaled(body.centre(), body.velocity, step_.dt);
        if (body.record.kind == kKinematic) {
            body.rotation = normalised(compose(rotation_by(body.spin * step_.dt), body.rotation));
            body.position = centre - rotate(body.rotation, body.shape().centre);
        } else if (slot == ground_) {
            body.position = body.position + carry_;
        } else if (body.record.mass > controller_.mass &&
                   dot(body.velocity, body_.centre() - body.centre()) > 0.0f) {
            body.position = add_scaled(body.position, body.velocity, step_.dt);
        }
        return body;
    }

  private:
    static constexpr int kMostPieces = 96;
    static constexpr float kLevel = 0.9f, kSlop = 0.05f;  // of the skin

    template <class Visit>
    TREADLE_INLINE void walk(const Box& box, Visit visit) const {
        visit_colliders<Group>(step_, controller_.body, box, [&](int slot) {
            const Body other = body_at(step_.scene, slot);
            const float speed =
                other.record.controller
                    ? 0.0f
                    : length(other.velocity) + length(other.spin) * length(box.middle() - other.position);
            if (other.record.controller) return void(visit(Piece{slot, 0}));
            visit_parts<Group>(other, box.grown(speed * step_.dt),
                               [&](int part) { visit(Piece{slot, part}); });
        });
    }

    // All controllers move at once, so each takes only its half of the room between two.
    TREADLE_INLINE Touch touch_controller(Piece piece, const Body& other, Vector from, Vector move) const {
        const Closest closest =
            with_pairing(other, 0, body_.shape(), body_.position, body_.rotation,
                         [](const Pairing& pair, const Triangle*) { return closest_of_rounds(pair); });
        const Vector normal = rotate(other.rotation, closest.normal) *
                              (closest.gap + other.shape().core.radius + body_.shape().core.radius > 0.0f ||
                                       piece.slot < controller_.body
                                   ? 1.0f
                                   : -1.0f);
        const float least = 0.5f * (skin_ - closest.gap) - dot(normal, from - body_.position - carry_),
                    along = dot(normal, move);
        if (along >= least - kSlop * skin_) return {piece, kLargestFloat};
        const Vector point =
            other.position + rotate(other.rotation, closest.witness) - normal * body_.shape().core.radius;
        return {piece, least < 0.0f ? least / along : 0.0f, normal, point, least};
    }

    TREADLE_OUTLINE Touch touch(const Surroundings& self, Piece piece, const Box& box, Vector from,
                                Vector move, bool as_all_move) {
        const Touch none{piece, kLargestFloat};
        const Body whole = self.arrived(piece.slot), other = whole.only(piece.part);
        if (other.record.controller)
            return as_all_move ? none : self.touch_controller(piece, other, from, move);
        Vector shift{};  // of the body, where the capsule is
        if (as_all_move && other.record.kind != kStatic) {
            const Body before = body_at(self.step_.scene, piece.slot);
            shift = other.position - from +
                    rotate(other.rotation, unrotate(before.rotation, from - before.position));
        }
        if (other.shape().kind != kPlane) {
            const Box own =
                whole.shape().has_parts() ? part_box(whole.shape(), piece.part) : whole.shape().bounds();
            if (!own.meets(placing(other.rotation, other.position).unplace(box.grown(length(shift)))))
                return none;
        }
        const ShapeRecord& capsule = self.body_.shape();
        const Vector travel = move - shift;
        ConvexCast cast{unrotate(other.rotation, travel), 1.0f, kLevel * self.skin_, kSlop * self.skin_};
        if (!with_pairing(other, piece.part, capsule, from + shift, self.body_.rotation,
                          [&](const Pairing& pair, const Triangle*) {
                              return cast.run<LoneSearch>(pair, other.shape(), capsule);
                          }))
            return none;
        const Vector normal = rotate(other.rotation, cast.closest.normal);
        const float least =
            dot(normal, add_scaled(shift, travel, cast.share)) + self.skin_ - cast.closest.gap;
        // Or a ball that leans on it would move it by its skin in each step.
        const bool holds_firm = other.record.kind == kDynamic && other.record.mass <= self.controller_.mass &&
                                piece.slot != self.ground_;
        return {piece, cast.share, normal, other.position + rotate(other.rotation, cast.point(capsule)),
                holds_firm ? minimum(least, 0.0f) : least};
    }

    const RigidStep& step_;
    const ControllerRecord& controller_;
    const Body body_;
    const int ground_;
    const Vector carry_;
    const float skin_;
    Box gathered_;
    Piece pieces_[kMostPieces];
    int count_ = 0;
};

}  // namespace treadle
