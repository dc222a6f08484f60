// Many copies in one launch, a job for each.
#include <cstring>

#include "physics/copy_piece.h"

extern "C" void treadle_copy_pieces(const void* arguments, int job, int) {
    const treadle::CopyPiece& piece = (*static_cast<const treadle::CopyPiece* const*>(arguments))[job];
    std::memcpy(piece.target, piece.source, piece.bytes);
}
