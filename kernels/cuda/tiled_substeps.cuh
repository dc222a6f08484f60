// The plain path for a cloth in tiles: one barrier a substep, and as few bytes through memory as can be.
#pragma once

#include "cuda/tiles.cuh"
#include "physics/cloth_substeps.h"

namespace treadle {

// All that a particle needs between substeps, beside its row. They lie in the tiles' order.
struct alignas(16) Flight {
    Vec3<float> velocity;
    int anchor;
    Vec3<float> prediction;
    float tether_length;
};

#ifdef KEEP
TREADLE_INLINE unsigned long long keeping() {
    unsigned long long policy;
    asm("createpolicy.fractional.L2::evict_last.L2::evict_first.b64 %0, %1;"
        : "=l"(policy)
        : "f"(KEEP / 8.0f));
    return policy;
}
TREADLE_INLINE Flight load_flight(const Flight* at) {
    Flight f;
    asm volatile("ld.global.L2::cache_hint.v4.b32 {%0,%1,%2,%3}, [%4], %5;"
                 : "=f"(f.velocity.x), "=f"(f.velocity.y), "=f"(f.velocity.z), "=r"(f.anchor)
                 : "l"(at), "l"(keeping())
                 : "memory");
    asm volatile("ld.global.L2::cache_hint.v4.b32 {%0,%1,%2,%3}, [%4+16], %5;"
                 : "=f"(f.prediction.x), "=f"(f.prediction.y), "=f"(f.prediction.z), "=f"(f.tether_length)
                 : "l"(at), "l"(keeping())
                 : "memory");
    return f;
}
TREADLE_INLINE void store_flight(Flight* at, Flight f) {
    asm volatile("st.global.L2::cache_hint.v4.b32 [%4], {%0,%1,%2,%3}, %5;" ::"f"(f.velocity.x),
                 "f"(f.velocity.y), "f"(f.velocity.z), "r"(f.anchor), "l"(at), "l"(keeping())
                 : "memory");
    asm volatile("st.global.L2::cache_hint.v4.b32 [%4+16], {%0,%1,%2,%3}, %5;" ::"f"(f.prediction.x),
                 "f"(f.prediction.y), "f"(f.prediction.z), "f"(f.tether_length), "l"(at), "l"(keeping())
                 : "memory");
}
#else
TREADLE_INLINE Flight load_flight(const Flight* at) { return *at; }
TREADLE_INLINE void store_flight(Flight* at, Flight f) { *at = f; }
#endif

class TiledSubsteps {
  public:
    // `work.spare` has room for a row and a Flight for each particle.
    TREADLE_INLINE TiledSubsteps(TileTeam& team, const ClothRecord& cloth, const WorkingState& work,
                                 const Clock& clock, Vec3<float> gravity)
        : team_(team), cloth_(cloth), work_(work), clock_(clock), gravity_(gravity) {}

    TREADLE_INLINE void run() {
        team_.for_each_tile([&](const Tile& tile) { take_off(tile); });
#pragma unroll 1
        for (int done = 0; done <= clock_.substeps; ++done) {
            team_.for_each_tile([&](const Tile& tile) {
                if (done == 0) {
                    team_.gather(tile, work_.particles, 0, tile.own);
                } else {
                    team_.gather(tile, array(done - 1), team_.is_resident() ? tile.own : 0, tile.rows);
                    team_.solve(tile, [&](auto& block, const LinkTable& table, Row* rows) {
                        solve_springs(block, cloth_, table, rows);
                    });
                }
                team_.knowing_colliders(cloth_,
                                        [&](const ClothRecord& cloth) { turn_all_over(cloth, tile, done); });
            });
            team_.sync();
        }
    }

  private:
    // Tiles read one array and write the other, in turns that end in `work.particles`.
    TREADLE_INLINE Row* array(int done) const {
        return (clock_.substeps - done) % 2 ? work_.spare : work_.particles;
    }

    TREADLE_INLINE Flight* flights_of(const Tile& tile) const {
        return reinterpret_cast<Flight*>(work_.spare + cloth_.fabric.particle_count) + tile.first_slot;
    }

    TREADLE_INLINE void take_off(const Tile& tile) const {
        OneBlock().for_each_single(tile.own, [&](int row) {
            const int index = tile.particles[row] & kParticleBits;
            flights_of(tile)[row] = {work_.velocities.load<SingleLane>(index),
                                     cloth_.pins.anchors[index],
                                     {},
                                     cloth_.pins.tether_lengths[index]};
        });
    }

    TREADLE_INLINE void turn_all_over(const ClothRecord& cloth, const Tile& tile, int done) const {
        Flight* flights = flights_of(tile);
        const int own = tile.own;
        const bool is_last = done == clock_.substeps;
        Flight ahead = load_flight(flights + min(int(threadIdx.x), own - 1));
        int next_entry = tile.particles[min(int(threadIdx.x), own - 1)];
        OneBlock().for_each_single(own, [&](int row) {
            Flight flight = ahead;
            const int entry = next_entry;

            const Tether<float> tether{unpack(cloth.pins.rest[flight.anchor]).xyz, flight.tether_length};
            if (row + blockDim.x < own)
                ahead = load_flight(flights + row + blockDim.x),
                next_entry = tile.particles[row + blockDim.x];
#ifdef FAR
            if (row + FAR < own) asm volatile("prefetch.global.L2 [%0];" ::"l"(flights + row + FAR));
#endif
            ParticleState<float> state{unpack(team_.rows()[row]), flight.velocity};
            turn_over(state, flight.prediction, [&] { return tether; }, cloth, clock_, gravity_, done);
            flight.velocity = state.velocity;
            store_flight(flights + row, flight);
            SingleLane::store_rows(team_.rows() + row, state.particle);
            if (entry < 0 || is_last || !team_.is_resident())
                SingleLane::store_rows(array(done) + (entry & kParticleBits), state.particle);
            if (is_last) work_.velocities.store<SingleLane>(entry & kParticleBits, state.velocity);
        });
    }

    TileTeam& team_;
    const ClothRecord& cloth_;
    const WorkingState& work_;
    const Clock& clock_;
    const Vec3<float> gravity_;
};

TREADLE_INLINE void run_in_tiles(TileTeam& team, const ClothRecord& cloth, const WorkingState& work,
                                 const Clock& clock, Vec3<float> gravity) {
    TiledSubsteps(team, cloth, work, clock, gravity).run();
}

}  // namespace treadle
