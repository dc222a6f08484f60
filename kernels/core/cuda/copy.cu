// Many copies in one launch, a block for each. Either end may be in mapped host memory.
#include "core/copy_piece.h"

template <class Word>
__device__ void copy_words(const treadle::CopyPiece& piece) {
    for (int word = threadIdx.x; word < piece.bytes / sizeof(Word); word += blockDim.x) {
        static_cast<Word*>(piece.target)[word] = static_cast<const Word*>(piece.source)[word];
    }
}

extern "C" __global__ void copy_pieces(const treadle::CopyPiece* pieces) {
    __shared__ treadle::CopyPiece piece;  // read once, since the table may be on the host too
    if (threadIdx.x == 0) piece = pieces[blockIdx.x];
    __syncthreads();
    const size_t bits =
        reinterpret_cast<size_t>(piece.source) | reinterpret_cast<size_t>(piece.target) | piece.bytes;
    if (bits % sizeof(uint4) == 0) {
        copy_words<uint4>(piece);
    } else if (bits % sizeof(unsigned) == 0) {
        copy_words<unsigned>(piece);
    } else {
        copy_words<char>(piece);
    }
}
