// How many substeps a meeting needs. A link or a contact is only as stiff as its points' mass times the
// frequency squared, so a light piece under a heavy one needs many.
#pragma once

#include "coupling/meeting/view.h"

namespace treadle {

constexpr float kLeastMeetingFrequency = 600.0f, kMostMeetingFrequency = 12000.0f;

TREADLE_INLINE float frequency_to_bear(float force, const Piece& piece, int points) {
    constexpr float kStrain = 0.05f;  // of one link that bore it all
    constexpr float kSoundsPerSpacing = 4.0f, kMostForSound = 3000.0f;
    if (!is_movable(piece)) return 0.0f;
    const float for_sound = minimum(kSoundsPerSpacing * piece.sound_speed / piece.spacing, kMostForSound);
    return maximum(for_sound, square_root(force * points / (kStrain * piece.mass * piece.spacing)));
}

// `normal` points from b to a, and is zero for a tie. They close at that `speed`.
TREADLE_INLINE float frequency_between(const Meeting& all, int a, int b, Vec3<float> normal, float speed) {
    constexpr float kLeastLean = 0.1f, kBrakingSpacings = 15.0f;
    const Piece &first = all.pieces[a], &second = all.pieces[b];
    const float gravity = length(all.frame.gravity), lean = dot(normal, all.frame.gravity);
    const float braking = speed * speed / (kBrakingSpacings * maximum(first.spacing, second.spacing));
    const auto force_of = [&](const Piece& piece, float pressing) {
        const float weight = dot(normal, normal) > 0.0f ? maximum(pressing, kLeastLean * gravity) : gravity;
        return (piece.mass + piece.burden) * (weight + braking);
    };
    const float force = maximum(force_of(first, -lean), force_of(second, lean));
    return maximum(frequency_to_bear(force, first, all.plans[a].mesh.first_rider),
                   frequency_to_bear(force, second, all.plans[b].mesh.first_rider));
}

// Two pieces have a contact or a tie.
template <class Team>
TREADLE_INLINE void note_load(const Meeting& all, int a, int b, Vec3<float> normal, float speed) {
    set_bits_atomically(all.pieces[a].is_active, 1), set_bits_atomically(all.pieces[b].is_active, 1);
    const float frequency = frequency_between(all, a, b, normal, speed);
    if (frequency > 0.0f) Team::raise_alone(all.counts->frequency, frequency);
}

TREADLE_INLINE int substeps_in(Round round, const MeetingCounts& counts) {
    constexpr float kMostWork = 6e7f, kAlwaysAfforded = 2400.0f;  // points times substeps, a second
    const float afforded = clamp(kMostWork / counts.active_nodes, kAlwaysAfforded, kMostMeetingFrequency);
    return static_cast<int>(clamp(counts.frequency, kLeastMeetingFrequency, afforded) * round.duration) + 1;
}

}  // namespace treadle
