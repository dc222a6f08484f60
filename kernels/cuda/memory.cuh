// Ways to memory that hide its delay. Older devices take the ordinary way.
#pragma once

#include "physics/vec3.h"

#ifndef KEEP
#define KEEP 8
#endif
#ifndef DROP
#define DROP "evict_normal"
#endif
#ifndef FAR
#define FAR 2048
#endif
namespace treadle {

// Into the L2 cache. An address that is not valid does no harm.
TREADLE_INLINE void prefetch(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

TREADLE_INLINE void start_copy(Row* shared, const Row* global) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = __cvta_generic_to_shared(shared);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global));
#else
    *shared = *global;
#endif
}

// Those of the whole block.
TREADLE_INLINE void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// Rows that the L2 cache is asked to keep while others stream through it, or to let go first.
class CachedRows {
  public:
#if __CUDA_ARCH__ >= 800
    TREADLE_INLINE explicit CachedRows(bool keep) {
        if (keep) {
            asm("createpolicy.fractional.L2::evict_last.b64 %0, %1;" : "=l"(policy_) : "f"(KEEP / 8.0f));
        } else {
            asm("createpolicy.fractional.L2::" DROP ".b64 %0;" : "=l"(policy_));
        }
    }

    TREADLE_INLINE Row load(const Row* global) const {
        Row row;
        asm volatile("ld.global.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
                     : "=f"(row.x), "=f"(row.y), "=f"(row.z), "=f"(row.w)
                     : "l"(global), "l"(policy_));
        return row;
    }

    TREADLE_INLINE void store(Row* global, Row row) const {
        asm volatile("st.global.L2::cache_hint.v4.f32 [%4], {%0, %1, %2, %3}, %5;" ::"f"(row.x), "f"(row.y),
                     "f"(row.z), "f"(row.w), "l"(global), "l"(policy_));
    }

  private:
    unsigned long long policy_;
#else
    TREADLE_INLINE explicit CachedRows(bool) {}
    TREADLE_INLINE Row load(const Row* global) const { return *global; }
    TREADLE_INLINE void store(Row* global, Row row) const { *global = row; }
#endif
};

}  // namespace treadle
