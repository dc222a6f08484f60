// One entry of a table of copies.
#pragma once

namespace treadle {

// Both addresses and the size are multiples of 16.
struct CopyPiece {
    const void* source;
    void* target;
    long long bytes;
};

}  // namespace treadle
