// How far soft bodies let a controller go in the next frame: a floor, and a wall in each quarter of the
// compass. Its body takes no impulse, so they come in that one's words. Each is a key, of which the greatest
// is kept.
#pragma once

#include "core/atomics.h"
#include "coupling/layout.h"

namespace treadle {

constexpr int kLeewayWalls = 4;
constexpr int kPlaceBits = 40;  // the lowest of a key. A wall's has its normal next, and then its nearness
constexpr float kPlaceSteps = 0x1p16f;  // in a metre

TREADLE_INLINE Bits place_key(float place) {
    return (Bits{1} << (kPlaceBits - 1)) + static_cast<long long>(clamp(place, -4e6f, 4e6f) * kPlaceSteps);
}

TREADLE_INLINE float place_in(Bits key) {
    const long long steps = key % (Bits{1} << kPlaceBits);
    return float(steps - (1LL << (kPlaceBits - 1))) * (1.0f / kPlaceSteps);
}

TREADLE_INLINE Vec3<float> normal_in(Bits key) {
    const auto part = [&](int first) { return float(int(key >> first & 255) - 128); };
    return unit_or_zero(Vec3<float>{part(kPlaceBits), 0.0f, part(kPlaceBits + 8)});
}

TREADLE_INLINE void give_floor(Impulse& impulse, float height) {
    raise_atomically(reinterpret_cast<Bits&>(impulse.steps[0]), place_key(height));
}

// From `feet`, it may go `room` against the level unit `normal`.
TREADLE_INLINE void give_wall(Impulse& impulse, Vec3<float> feet, Vec3<float> normal, float room) {
    const auto byte = [](float value) { return static_cast<Bits>(clamp(128.5f + value, 1.0f, 255.0f)); };
    const Bits high = (byte(-250.0f * room) << 16 | byte(127.0f * normal.z) << 8 | byte(127.0f * normal.x))
                      << kPlaceBits;
    raise_atomically(reinterpret_cast<Bits&>(impulse.steps[1 + (normal.x > 0.0f) + 2 * (normal.z > 0.0f)]),
                     high | place_key(dot(normal_in(high), feet) - room));
}

struct Leeway {
    const Impulse& given;

    TREADLE_INLINE bool has_floor() const { return given.steps[0] != 0; }
    TREADLE_INLINE float floor() const { return place_in(given.steps[0]); }
    TREADLE_INLINE bool has_walls() const {
        return (given.steps[1] | given.steps[2] | given.steps[3] | given.steps[4]) != 0;
    }

    // What the walls leave of a move. Between two, it is cut short.
    TREADLE_INLINE Vec3<float> allowed(Vec3<float> feet, Vec3<float> move) const {
        TREADLE_ROLLED
        for (int turn = 0; turn < 2 * kLeewayWalls; ++turn) {
            const Bits key = given.steps[1 + turn % kLeewayWalls];
            if (!key) continue;
            const Vec3<float> normal = normal_in(key);
            const float least = place_in(key) - dot(normal, feet), along = dot(normal, move);
            if (turn < kLeewayWalls) {
                move = add_scaled(move, normal, maximum(least - along, 0.0f));
            } else if (along < minimum(least, 0.0f) - kSlack) {
                move = move * (minimum(least, 0.0f) / along);
            }
        }
        return move;
    }

  private:
    static constexpr float kSlack = 1e-3f;
};

}  // namespace treadle
