// Who solves the colours on a GPU: each block its own section, or else all blocks together. See
// rigid/sections.h.
#pragma once

#include "rigid/cuda/team.cuh"
#include "rigid/sections.h"

namespace treadle {

class BlockColours {
  public:
    TREADLE_INLINE explicit BlockColours(const RigidStep& step) : step_(step) {
        const Counters& counters = *step.counters;
        OneBlock block;
        if (block.leads()) staged().is_sectioned = counters.is_sectioned;
        block.for_each_single(min(static_cast<int>(counters.colours), kMaskColours), [&](int colour) {
            staged().spans[colour] = counters.is_sectioned ? own_span(colour) : whole_span(colour);
        });
        block.sync();
    }

    TREADLE_INLINE SomeBlocks<ManyBlocks> crew() const {
        return SomeBlocks<ManyBlocks>(!staged().is_sectioned);
    }

    TREADLE_INLINE ColourSpan span(int colour) const {
        return colour < kMaskColours ? staged().spans[colour] : whole_span(colour);
    }

    TREADLE_INLINE bool has_body(int slot) const {
        return !staged().is_sectioned || section_of(step_, slot) == blockIdx.x;
    }

    TREADLE_INLINE void rejoin() const {
        if (staged().is_sectioned) ManyBlocks().sync();
    }

  private:
    struct Staged {
        ColourSpan spans[kMaskColours];
        bool is_sectioned;
    };

    // In shared memory, since a barrier between blocks empties the cache.
    static TREADLE_INLINE Staged& staged() {
        __shared__ Staged own;
        return own;
    }

    TREADLE_INLINE ColourSpan whole_span(int colour) const {
        return {step_.colour_starts[colour], step_.colour_starts[colour + 1]};
    }

    TREADLE_INLINE ColourSpan own_span(int colour) const {
        const ColourSpan span = span_of(step_, blockIdx.x, colour);
        return {step_.colour_starts[colour] + span.start, step_.colour_starts[colour] + span.end};
    }

    const RigidStep& step_;
};

}  // namespace treadle
