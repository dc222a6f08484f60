// Bodies that are about to be shot through a cloth. One would part the particles and be gone within a frame,
// so that no strain were ever seen. It cuts a cross in its path instead.
#pragma once

#include "cloth/nearby_bodies.h"
#include "cloth/tearing/blades.h"
#include "cloth/tearing/strength.h"

namespace treadle {

// A body's path through this frame, in the cloth's own space.
class Shot {
  public:
    TREADLE_INLINE Shot(const BodyProxy& body, const ClothRecord& cloth, const LocalFrame& local, float dt) {
        constexpr float kHole = 1.5f;    // radii
        constexpr float kGiving = 0.3f;  // extents: about as far as a cloth gives way before it tears
        const ClothSettings& settings = cloth.settings;
        const Vec3<float> velocity = unrotate(local.pose.rotation, body.velocity - local.velocity);
        const float speed = length(velocity), radius = body.shape->inner, strain = settings.tear_strain;
        const float modulus = modulus_of(cloth);
        start_ = to_local(local.pose, body.centre), way_ = unit_or_zero(velocity),
        across_ = any_perpendicular(way_);
        width_ = maximum(kHole * radius, cloth.fabric.spacing * settings.rest_scale),
        reach_ = speed * dt + radius;
        // The speed at which a blow strains a cloth to its limit at once.
        const float critical = modulus / areal_density_of(cloth) *
                               (2.0f * strain * square_root(strain * (1.0f + strain)) - strain * strain);
        const float borne =
            6.28f * radius * modulus * strain * kGiving * settings.extent;  // joules, by its rim
        tears_loose_cloth_ = speed * speed > critical;
        is_shot_ = speed * dt > width_ && width_ < 0.5f * settings.extent &&
                   0.5f * speed * speed > borne * body.inverse_mass;
    }

    TREADLE_INLINE bool may_hit(const Box& box) const {
        Box path{start_, start_};
        path.add(add_scaled(start_, way_, reach_));
        return is_shot_ && path.grown(width_).meets(box);
    }

    // Whether it cuts between the middles of two faces. A cloth with no pins goes along with a slower one.
    TREADLE_INLINE bool parts(Vec3<float> a, Vec3<float> b, bool is_pinned) const {
        const Vec3<float> other = cross(way_, across_);
        const auto crosses = [&](Vec3<float> normal, Vec3<float> along) {
            const float first = dot(a - start_, normal), second = dot(b - start_, normal);
            if ((first > 0.0f) == (second > 0.0f)) return false;
            const Vec3<float> arm = lerp(a, b, first / (first - second)) - start_;
            return magnitude(dot(arm, along)) < width_ && dot(arm, way_) > 0.0f && dot(arm, way_) < reach_;
        };
        return (is_pinned || tears_loose_cloth_) && (crosses(across_, other) || crosses(other, across_));
    }

    // One that grazes a face slides along it.
    TREADLE_INLINE bool faces(Vec3<float> normal) const {
        return magnitude(dot(unit_or_zero(normal), way_)) > 0.3f;
    }

  private:
    Vec3<float> start_, way_, across_;
    float width_, reach_;
    bool is_shot_, tears_loose_cloth_;
};

// Each edge is one thread's, as for a blade.
template <class Team>
TREADLE_INLINE void cut_for(const Team& team, const TornMesh& mesh, const Shot& shot) {
    team.for_each(mesh.whole.corner_count, [&](int half_edge) {
        const int opposite = mesh.whole.half_edges[half_edge].opposite,
                  particle = mesh.particle_at(half_edge);
        if (opposite < half_edge || !mesh.can_tear(half_edge)) return;
        const auto arm_to = [&](int corner) {
            return mesh.position_of(mesh.particle_at(corner)) - mesh.position_of(particle);
        };
        const bool is_pinned = mesh.tables.anchors[particle] != particle;
        if (shot.parts(middle_of_face(mesh, half_edge / 3), middle_of_face(mesh, opposite / 3), is_pinned) &&
            shot.faces(cross(arm_to(next_corner(half_edge)), arm_to(last_corner(half_edge)))))
            mesh.tear(half_edge);
    });
}

// It takes them from the last slot down. `last` is the cloth's status.
template <class Team>
TREADLE_INLINE void take_shots(const Team& team, const TornMesh& mesh, const ClothStatus& last,
                               const FrameInput& frame) {
    const auto shot_by = [&](int slot) {
        return Shot(frame.proxies[slot], mesh.given, last.to, static_cast<float>(frame.dt));
    };
    TREADLE_ROLLED
    for (int round = 0, end = frame.body_count; round < kMostShots; ++round) {
        team.for_each(end, [&](int slot) {
            const BodyProxy& body = frame.proxies[slot];
            if (body.inverse_mass > 0.0f && body.moving &&
                NearbyBodies::collides(mesh.given.settings, body) &&
                shot_by(slot).may_hit({last.low, last.high}))
                raise_atomically(mesh.notes.shots[round], Bits(slot + 1));
        });
        team.sync();
        end = static_cast<int>(mesh.notes.shots[round]) - 1;
        if (end < 0) return;
        cut_for(team, mesh, shot_by(end));
    }
}

}  // namespace treadle
