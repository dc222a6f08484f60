// What differs between the GPU's compiler and the CPU's.
//
// - TREADLE_INLINE: always inlined, so that the linker cannot give AVX2 code to a processor without it.
// - TREADLE_INLINE_LAMBDA: for a lambda whose call would spill SIMD registers.
// - TREADLE_OUTLINE: for long code on a rare path.
// - TREADLE_OUTLINE_ON_GPU: for long code that would be slow to compile many times for a GPU.
// - TREADLE_OUTLINE_ON_CPU: for a static function whose call would put its arguments in a GPU's slow memory.
// - TREADLE_FLATTEN: for a CPU function that is compiled once, with all that it calls inlined.
// - TREADLE_ROLLED: for a loop that would be slow to compile unrolled.
// - TREADLE_UNROLL: for a loop of up to six turns.
// - TREADLE_UNROLL_WHOLE: for one of up to sixteen, which the CPU's compiler may vectorise instead.
#pragma once

#ifdef __CUDACC__
#define TREADLE_INLINE __device__ __forceinline__
#define TREADLE_INLINE_LAMBDA
#define TREADLE_OUTLINE static __device__ __noinline__
#define TREADLE_OUTLINE_ON_GPU TREADLE_OUTLINE
#define TREADLE_OUTLINE_ON_CPU static TREADLE_INLINE
#define TREADLE_ROLLED _Pragma("unroll 1")
#define TREADLE_UNROLL _Pragma("unroll")
#define TREADLE_UNROLL_WHOLE TREADLE_UNROLL
#define TREADLE_ON_GPU true
#else
#include <stddef.h>
#include <string.h>
#define TREADLE_INLINE inline __attribute__((always_inline))
#define TREADLE_INLINE_LAMBDA __attribute__((always_inline))
#define TREADLE_OUTLINE [[maybe_unused]] static __attribute__((noinline, flatten))
#define TREADLE_OUTLINE_ON_GPU TREADLE_INLINE
#define TREADLE_OUTLINE_ON_CPU TREADLE_OUTLINE
#define TREADLE_FLATTEN __attribute__((flatten, noinline))
#define TREADLE_ROLLED _Pragma("GCC unroll 1")
#define TREADLE_UNROLL _Pragma("GCC unroll 6")
#define TREADLE_UNROLL_WHOLE
#define TREADLE_ON_GPU false
#endif
