// What the particles of tiles carry from one substep to the next, apart from their positions.
#pragma once

#include "cloth/cuda/substep_loops.cuh"
#include "cloth/cuda/tiles.cuh"

namespace treadle {

// In the tiles' order. Tiles that read each other's keep two copies, and write one while the other is read.
class TileStates {
  public:
    struct Motion {
        Vec3<float> velocity, prediction;
    };

    // `rows` has two for each of the cloth's `count` particles, or four for two copies.
    TREADLE_INLINE TileStates(Row* rows, int count, int copy)
        : heads_(rows + 2LL * copy * count),
          tails_(reinterpret_cast<float2*>(heads_ + count)),
          tethers_(reinterpret_cast<TetherEntry*>(rows + count) + count) {}

    TREADLE_INLINE void prefetch_first(const Tile& tile, int most = kAhead) const {
        const int count = min(tile.own, most), slot = tile.first_slot;
        prefetch_all(heads_ + slot, count), prefetch_all(tails_ + slot, count),
            prefetch_all(tethers_ + slot, count);
    }

    TREADLE_INLINE void prefetch_after(const Tile& tile, int row) const {
        const int later = tile.first_slot + row + kAhead;
        if (row + kAhead < tile.own)
            prefetch(heads_ + later), prefetch(tails_ + later), prefetch(tethers_ + later);
    }

    TREADLE_INLINE Motion load(int slot) const {
        const Vec4<float> head = unpack(heads_[slot]);
        const float2 tail = tails_[slot];
        return {head.xyz, {head.w, tail.x, tail.y}};
    }

    TREADLE_INLINE void store(int slot, Motion motion) const {
        heads_[slot] = to_row(motion.velocity, motion.prediction.x);
        tails_[slot] = {motion.prediction.y, motion.prediction.z};
    }

    TREADLE_INLINE TetherEntry& tether(int slot) const { return tethers_[slot]; }

    // For a tile's own particles, each by the thread that will take it.
    TREADLE_INLINE void fill(const Tile& tile, const ClothRecord& cloth, const WorkingState& work) const {
        OneBlock().for_each_single(tile.own, [&](int row) {
            const int index = tile.particles[row] & kParticleBits;
            const TetherEntry own{cloth.pins.anchors[index], cloth.pins.tether_lengths[index]};
            store(tile.first_slot + row, {work.velocities.load<SingleLane>(index), {}});
            tether(tile.first_slot + row) = own;
        });
    }

  private:
    static constexpr int kAhead = 1024;

    Row* heads_;
    float2* tails_;
    TetherEntry* tethers_;
};

}  // namespace treadle
