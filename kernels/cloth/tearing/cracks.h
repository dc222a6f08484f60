// Which edges a strain tears. A crack starts at the worst particle and runs on across the pull. That relieves
// the cloth around it, so the next starts elsewhere. Tearing all that is overstretched would make confetti.
#pragma once

#include "cloth/tearing/mesh.h"

namespace treadle {

// The strains of the sides at one particle.
struct Stress {
    float most;  // along the worst of them, averaged over those that run that way
    float sum;
    Vec3<float> by_axis[3];  // the sum of each one's strain times its direction squared, at rest
    bool is_tip;             // of a tear or a notch
    int open_sides;          // how many of its half-edges are at a rim or a tear

    // The share of the strain that a crack in that direction would relieve.
    TREADLE_INLINE float opening(Vec3<float> along) const {
        const Vec3<float> pull{dot(by_axis[0], along), dot(by_axis[1], along), dot(by_axis[2], along)};
        return 1.0f - ratio_or_zero(dot(pull, along), sum);
    }
};

// The share of the limit at which a crack's tip goes on. It gathers more load than a mesh can show.
constexpr float kRunning = 0.6f;

class Cracks {
  public:
    TREADLE_INLINE Cracks(const TornMesh& mesh, float limit) : mesh_(mesh), limit_(limit) {}

    // It ends with a barrier.
    template <class Team>
    TREADLE_INLINE void tear_overloaded(const Team& team) const {
        const int count = mesh_.particle_count();
        long long* keys = mesh_.tables.keys;
        team.for_each(count, [&](int particle) { keys[particle] = key_of(particle); });
        Vec3<float> seed{};
        for (int round = 0; round < kMostCracks; ++round) {
            Bits worst = 0;
            team.for_each(count, [&](int particle) {
                if (round && keys[particle] && length(mesh_.rest_of(particle) - seed) < mesh_.notes.relief)
                    keys[particle] = 0;
                if (Bits(keys[particle]) > worst) worst = keys[particle];
            });
            if (worst) raise_atomically(mesh_.notes.worst[round], worst);
            team.sync();
            worst = mesh_.notes.worst[round];
            if (!worst) return;
            const int particle = static_cast<int>(~static_cast<unsigned>(worst));
            seed = mesh_.rest_of(particle);
            if (team.leads()) mesh_.notes.relief = crack_at(particle);
            team.sync();
        }
    }

    // For one thread. A taut skin rips far, in every direction from its first hole.
    TREADLE_INLINE void burst_from(int half_edge) const {
        constexpr float kReach = 0.7f;  // of the extent: most of the way round a ball
        constexpr int kMostRips = 4;
        const int particle = mesh_.particle_at(half_edge);
        Vec3<float> heading = direction(mesh_.particle_at(next_corner(half_edge)), particle), across{};
        mesh_.for_each_spoke(particle, [&](Spoke spoke) {
            const Vec3<float> along = direction(particle, spoke.other),
                              aside = add_scaled(along, heading, -dot(along, heading));
            if (dot(aside, aside) > dot(across, across)) across = aside;
        });
        across = unit_or_zero(across);
        for (int rip = 0; rip < kMostRips; ++rip) {
            run(particle, heading, kReach * mesh_.given.settings.extent, true);
            const Vec3<float> turned = heading * -1.0f;
            heading = across, across = turned;
        }
    }

  private:
    static constexpr float kLeastOpening = 0.3f;
    static constexpr float kRelieved = 2.5f;  // mean edges, beyond the crack's own length

    TREADLE_INLINE Vec3<float> direction(int from, int to) const {
        return unit_or_zero(mesh_.rest_of(to) - mesh_.rest_of(from));
    }

    TREADLE_INLINE Stress stress_at(int particle) const {
        Stress stress{};
        Vec3<float> worst{};
        const Vec3<float> position = mesh_.position_of(particle);
        mesh_.for_each_spoke(particle, [&](Spoke spoke) {
            const HalfEdge& edge = mesh_.whole.half_edges[spoke.half_edge];
            stress.open_sides += mesh_.is_open(spoke.half_edge);
            const float strain = length(mesh_.position_of(spoke.other) - position) /
                                     (edge.length * mesh_.given.settings.rest_scale) -
                                 1.0f;
            if (edge.is_diagonal || !(strain > 0.0f)) return;
            const Vec3<float> along = direction(particle, spoke.other), pull = along * strain;
            if (strain > stress.most) stress.most = strain, worst = along;
            stress.sum += strain;
            stress.by_axis[0] = add_scaled(stress.by_axis[0], pull, along.x);
            stress.by_axis[1] = add_scaled(stress.by_axis[1], pull, along.y);
            stress.by_axis[2] = add_scaled(stress.by_axis[2], pull, along.z);
        });
        stress.is_tip = stress.open_sides && is_enclosed(particle);
        if (stress.most == 0.0f) return stress;
        const float mean = strain_along(particle, worst);
        stress.most = stress.is_tip ? 0.5f * (stress.most + mean) : mean;  // there it really is uneven
        return stress;
    }

    // Whether its triangles go well over half way round it.
    TREADLE_INLINE bool is_enclosed(int particle) const {
        constexpr float kLeastChords = 3.7f;  // a straight rim has at most π
        float chords = 0.0f;
        mesh_.for_each_corner(particle, [&](int corner) {
            chords += length(direction(particle, mesh_.particle_at(next_corner(corner))) -
                             direction(particle, mesh_.particle_at(last_corner(corner))));
        });
        return chords > kLeastChords;
    }

    // One side's own says little: a pass over the links leaves more in the short ones, and in the first.
    TREADLE_INLINE float strain_along(int particle, Vec3<float> way) const {
        float now = 0.0f, at_rest = 0.0f;
        mesh_.for_each_spoke(particle, [&](Spoke spoke) {
            const HalfEdge& edge = mesh_.whole.half_edges[spoke.half_edge];
            const float cosine = dot(direction(particle, spoke.other), way), squared = cosine * cosine;
            const float weight = edge.is_diagonal ? 0.0f : squared * squared;
            now += weight * length(mesh_.position_of(spoke.other) - mesh_.position_of(particle));
            at_rest += weight * edge.length;
        });
        return ratio_or_zero(now, at_rest * mesh_.given.settings.rest_scale) - 1.0f;
    }

    // The edge that relieves most and turns least, if any does well enough.
    TREADLE_INLINE Spoke way_on(int particle, const Stress& stress, Vec3<float> heading) const {
        constexpr float kSharpestTurn = -0.2f;  // its cosine
        constexpr float kAcrossQuads = 0.8f;
        Spoke best{-1, -1};
        float most = 0.0f;
        mesh_.for_each_spoke(particle, [&](Spoke spoke) {
            if (!mesh_.can_tear(spoke.half_edge)) return;
            const Vec3<float> along = direction(particle, spoke.other);
            const float opening = stress.opening(along), straight = dot(along, heading),
                        merit = opening * (2.0f + straight) *
                                (mesh_.whole.half_edges[spoke.half_edge].is_diagonal ? kAcrossQuads : 1.0f);
            if (opening > kLeastOpening && straight > kSharpestTurn && merit > most)
                best = spoke, most = merit;
        });
        return best;
    }

    // Zero unless a crack can start there. Splitting a pin would free nothing.
    TREADLE_INLINE long long key_of(int particle) const {
        if (!mesh_.is_free(particle)) return 0;
        const Stress stress = stress_at(particle);
        const float load = stress.is_tip ? stress.most / kRunning : stress.most;
        if (!(load > limit_) || way_on(particle, stress, {}).half_edge < 0) return 0;
        return static_cast<long long>(Bits(bits_of(load)) << 32 | ~static_cast<unsigned>(particle));
    }

    struct Run {
        float length;
        bool is_through;  // to a rim or another tear
    };

    // It ends at a rim, at another tear or at a pin.
    TREADLE_INLINE Run run(int particle, Vec3<float> heading, float reach, bool is_forced) const {
        constexpr float kSteering = 0.3f;  // so that it zigzags along a line on any mesh
        float run = 0.0f;
        for (Stress stress = stress_at(particle); run < reach;) {
            const Spoke spoke = way_on(particle, is_forced ? Stress{} : stress, heading);
            if (spoke.half_edge < 0) break;
            stress = stress_at(spoke.other);
            mesh_.tear(spoke.half_edge);
            run += mesh_.whole.half_edges[spoke.half_edge].length;
            heading = unit_or_zero(lerp(heading, direction(particle, spoke.other), kSteering));
            particle = spoke.other;
            if (stress.open_sides) return {run, true};
            if (!mesh_.is_free(particle)) break;
            if (!is_forced && !(stress.most > kRunning * limit_)) break;
        }
        return {run, false};
    }

    // Inside the cloth it runs both ways. Returns how far around its start it relieves the cloth. One that
    // severs it may relieve all of it, which only the next frame can tell.
    TREADLE_INLINE float crack_at(int particle) const {
        const Stress stress = stress_at(particle);
        const Spoke spoke = way_on(particle, stress, {});
        if (spoke.half_edge < 0) return kRelieved * mesh_.given.fabric.spacing;
        const Vec3<float> heading = direction(particle, spoke.other);
        const Run ahead = run(particle, heading, kLargestFloat, false);
        const Run behind =
            stress.open_sides ? Run{0.0f, true} : run(particle, heading * -1.0f, kLargestFloat, false);
        if (ahead.is_through && behind.is_through) return kLargestFloat;
        return maximum(ahead.length, behind.length) + kRelieved * mesh_.given.fabric.spacing;
    }

    const TornMesh& mesh_;
    const float limit_;
};

}  // namespace treadle
