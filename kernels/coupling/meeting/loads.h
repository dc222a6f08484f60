// How many substeps a meeting needs. A link or a contact is only as stiff as its points' mass times the
// frequency squared, so a light piece under a heavy one needs many.
#pragma once

#include "coupling/meeting/view.h"

namespace treadle {

TREADLE_INLINE float frequency_to_bear(float force, const Piece& piece, const PieceMesh& mesh) {
    const float strain =
        mesh.kind == kStrand ? 0.002f : 0.05f;  // of one link that bore it all, as a strand's do
    constexpr float kSoundsPerSpacing = 4.0f, kMostForSound = 3000.0f;
    if (!is_movable(piece)) return 0.0f;
    const float for_sound = minimum(kSoundsPerSpacing * piece.sound_speed / piece.spacing, kMostForSound);
    return maximum(for_sound, square_root(force * mesh.first_rider / (strain * piece.mass * piece.spacing)));
}

// `normal` points from b to a, and is zero for a tie. They close at that `speed`.
TREADLE_INLINE float frequency_between(const Meeting& all, int a, int b, Vec3<float> normal, float speed) {
    constexpr float kLeastLean = 0.1f, kBrakingSpacings = 10.0f;
    const Piece &first = all.pieces[a], &second = all.pieces[b];
    const float gravity = length(all.frame.gravity), lean = dot(normal, all.frame.gravity);
    const float braking = speed * speed / (kBrakingSpacings * maximum(first.spacing, second.spacing));
    const auto force_of = [&](const Piece& piece, float pressing) {
        const float weight = dot(normal, normal) > 0.0f ? maximum(pressing, kLeastLean * gravity) : gravity;
        return (piece.mass + piece.burden) * (weight + braking);
    };
    const float of_first = force_of(first, -lean), of_second = force_of(second, lean);
    // Pins bear most of the heavier one, as of a cape beside a hair.
    const bool are_hung = first.support && second.support && dot(normal, normal) > 0.0f;
    const float force = are_hung ? square_root(of_first * of_second) : maximum(of_first, of_second);
    return maximum(frequency_to_bear(force, first, all.plans[a].mesh),
                   frequency_to_bear(force, second, all.plans[b].mesh));
}

// Yarns rub, so a sheet or a strand between a free load and its pins pushes harder while it gives way than
// while it springs back, as cloth does for bodies. The load, whose node is `own`, presses along `down`.
TREADLE_INLINE float hysteresis(const Meeting& all, int own, int other, Vec3<float> down, Round round) {
    constexpr float kLoss = 0.8f, kSlowFrames = 4.0f;  // the most of the force; of free fall
    const Piece& under = all.piece_of(other);
    if (all.piece_of(own).support || !under.support || all.plans[all.nodes[other].piece].mesh.kind == kSolid)
        return 1.0f;
    const Vec3<float> velocity =
        all.velocity_of(own, round.start) - all.velocity_of(int(under.support) - 1, round.start);
    const float slow = kSlowFrames * length(all.frame.gravity) * all.frame.dt;
    return 1.0f + kLoss * clamp(ratio_or_zero(dot(velocity, down), slow), -1.0f, 1.0f);
}

// The pieces of two nodes have a contact or a tie there.
template <class Team>
TREADLE_INLINE Gains note_load(const Meeting& all, int first, int second, Vec3<float> normal, float closing,
                               Round round) {
    const int a = all.nodes[first].piece, b = all.nodes[second].piece;
    set_bits_atomically(all.pieces[a].is_active, 1), set_bits_atomically(all.pieces[b].is_active, 1);
    const float frequency = frequency_between(all, a, b, normal, closing / round.duration);
    if (frequency > 0.0f) Team::raise_alone(all.counts->frequency, frequency);
    if (dot(normal, normal) == 0.0f) return {1.0f, 1.0f};
    return {hysteresis(all, first, second, normal * -1.0f, round),
            hysteresis(all, second, first, normal, round)};
}

TREADLE_INLINE int substeps_in(Round round, const MeetingCounts& counts) {
    constexpr float kMostWork = 6e7f, kAlwaysAfforded = 2400.0f;  // points times substeps, a second
    const float afforded = clamp(kMostWork / counts.active_nodes, kAlwaysAfforded, kMostMeetingFrequency);
    return static_cast<int>(clamp(counts.frequency, kLeastMeetingFrequency, afforded) * round.duration) + 1;
}

}  // namespace treadle
