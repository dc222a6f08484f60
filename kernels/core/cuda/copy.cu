// Many copies within the device in one launch, a block for each.
#include "core/copy_piece.h"

extern "C" __global__ void copy_pieces(const treadle::CopyPiece* pieces) {
    const treadle::CopyPiece piece = pieces[blockIdx.x];
    for (int word = threadIdx.x; word < piece.bytes / sizeof(uint4); word += blockDim.x) {
        static_cast<uint4*>(piece.target)[word] = static_cast<const uint4*>(piece.source)[word];
    }
}
