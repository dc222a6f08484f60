// One entry of a table of copies.
#pragma once

namespace treadle {

// It is quickest if both addresses and the size are multiples of 16.
struct CopyPiece {
    const void* source;
    void* target;
    long long bytes;
};

}  // namespace treadle
