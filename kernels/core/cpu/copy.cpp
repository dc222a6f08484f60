// Copies in host memory.
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "core/copy_piece.h"

// Many copies in one launch, a job for each.
extern "C" void treadle_copy_pieces(const void* arguments, int job, int) {
    const treadle::CopyPiece& piece = (*static_cast<const treadle::CopyPiece* const*>(arguments))[job];
    std::memcpy(piece.target, piece.source, piece.bytes);
}

// Streaming stores neither load the target first nor push the game's data out of the cache.
extern "C" void treadle_copy_past_cache(char* target, const char* source, std::size_t bytes) {
    std::size_t done = 0;
#if defined(__x86_64__)
    for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i)) {
        const __m128i row = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done));
        _mm_stream_si128(reinterpret_cast<__m128i*>(target + done), row);
    }
    _mm_sfence();
#endif
    std::memcpy(target + done, source + done, bytes - done);
}
