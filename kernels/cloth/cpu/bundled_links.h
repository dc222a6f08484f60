// A bundle is cloths that share a fabric, one in each lane. All lanes take the same link, with no gather.
#pragma once

#include <algorithm>

#include "cloth/links.h"
#include "core/cpu/pack.h"

namespace treadle {
namespace {  // compiled once for each instruction set

using BundledParticle = Vec4<Pack>;

// A bundle's working state is laid out like that of one cloth with kWidth times the particles, except that
// each kWidth rows hold a BundledParticle.
struct BundledLanes {
    using Real = Pack;
    static constexpr int kWidth = kPackWidth;

    static TREADLE_INLINE Real load(const float* from) { return PackedLanes::load(from); }
    static TREADLE_INLINE void store(float* to, Real value) { PackedLanes::store(to, value); }

    static TREADLE_INLINE Vec4<Real> load_rows(const Row* from) {
        Vec4<Real> value;
        assign(value, *reinterpret_cast<const BundledParticle*>(from));
        return value;
    }
    static TREADLE_INLINE void store_rows(Row* to, Vec4<Real> value) {
        assign(*reinterpret_cast<BundledParticle*>(to), value);
    }
};

// Takes one particle's or link's index for all lanes. It broadcasts a number of the fabric's, and gathers a
// row of the bundle's.
struct SharedByLanes {
    using Real = Pack;
    static constexpr int kWidth = 1;

    static TREADLE_INLINE Pack load(const float* from) { return *from; }

    template <class IndexOf>
    static TREADLE_INLINE Vec4<Pack> gather(const Row* rows, IndexOf index_of) {
        return BundledLanes::load_rows(rows + ptrdiff_t(index_of(0)) * kPackWidth);
    }
};

// Out-of-order execution cannot hide a square root and a division. So this is `solve_distance` as a software
// pipeline of four links. They must share no particle.
class LinkPipeline {
  public:
    static constexpr int kLag = 3;  // from a link's `measure` to its `move`

    TREADLE_INLINE LinkPipeline(BundledParticle* particles) : particles_(particles) {}

    TREADLE_INLINE void move() const {
        BundledParticle a = *divided_.a, b = *divided_.b;
        pull_together(a, b, b.xyz - a.xyz, pull_);
        assign(divided_.a->xyz, a.xyz), assign(divided_.b->xyz, b.xyz);
    }

    template <class Error>
    TREADLE_INLINE void divide(Error error) {
        divided_ = rooted_;
        pull_ = pull_between(distance_, divided_.a->w + divided_.b->w, error);
    }

    TREADLE_INLINE void take_root() { rooted_ = measured_, distance_ = square_root(squared_); }

    TREADLE_INLINE void measure(Link link) {
        measured_ = {particles_ + link.a, particles_ + link.b};
        const Vec3<Pack> span = measured_.b->xyz - measured_.a->xyz;
        squared_ = dot(span, span);
    }

  private:
    struct Ends {
        BundledParticle *a, *b;
    };

    BundledParticle* const particles_;
    Ends measured_{particles_, particles_}, rooted_ = measured_, divided_ = measured_;
    Pack squared_ = 0.0f, distance_ = 0.0f, pull_ = 0.0f;
};

template <class ErrorOf>
TREADLE_INLINE void solve_colour(const LinkTable& table, BundledParticle* particles, int colour,
                                 ErrorOf error_of) {
    const ptrdiff_t begin = table.colour_starts[colour], end = table.colour_starts[colour + 1];
    if (begin == end) return;
    LinkPipeline pipeline(particles);
    const auto advance = [&](ptrdiff_t divided, ptrdiff_t measured) TREADLE_INLINE_LAMBDA {
        pipeline.divide(error_of(SharedByLanes{}, divided, Pack(table.rest_lengths[divided])));
        pipeline.take_root();
        pipeline.measure(table.links[measured]);
    };
    // While the pipeline fills and drains, its idle stages work on a link whose result is not used.
    const auto within = [&](ptrdiff_t link) { return std::clamp(link, begin, end - 1); };
    ptrdiff_t link = begin;
    for (; link < begin + pipeline.kLag; ++link) advance(within(link - 2), within(link));
    for (; link < end; ++link) pipeline.move(), advance(link - 2, link);
    for (; link < end + pipeline.kLag; ++link) pipeline.move(), advance(within(link - 2), end - 1);
}

// Given as the team, it picks this overload.
struct BundleTeam {};

template <class ErrorOf>
TREADLE_INLINE void solve_kind(BundleTeam&, const ClothRecord& cloth, const LinkTable& table, Row* particles,
                               int kind, ErrorOf error_of) {
    for (int colour = cloth.fabric.first_colours[kind]; colour < cloth.fabric.first_colours[kind + 1];
         ++colour)
        solve_colour(table, reinterpret_cast<BundledParticle*>(particles), colour, error_of);
}

}  // namespace
}  // namespace treadle
