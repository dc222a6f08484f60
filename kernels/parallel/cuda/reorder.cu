// Gathers rows of any width, in the largest pieces that their width and alignment allow.
#include "parallel/cuda/count.cuh"

using namespace treadle;

struct ReorderLaunch {
    const void* rows;
    void* gathered;
    const void* indices;
    int* refused;  // set if an index of this call is out of range
    Count count;
    long long row_count;  // that indices may point at; if negative, the count
    unsigned row_bytes;
    int piece_bytes;
    int index_bytes;
    int index_is_signed;
};

__device__ long long index_at(const ReorderLaunch& launch, size_t row) {
    if (launch.index_bytes == 8) return static_cast<const long long*>(launch.indices)[row];
    const int index = static_cast<const int*>(launch.indices)[row];
    return launch.index_is_signed ? static_cast<long long>(index) : static_cast<unsigned>(index);
}

// Calls body(piece type, index of the piece, pieces in a row) for each piece of the first `count` rows.
template <class Body>
__device__ void for_each_piece(const ReorderLaunch& launch, unsigned count, Body body) {
    const auto run = [&](auto piece) {
        const unsigned width = launch.row_bytes / sizeof piece;
        const size_t end = static_cast<size_t>(count) * width,
                     step = static_cast<size_t>(gridDim.x) * blockDim.x;
        for (size_t index = blockIdx.x * blockDim.x + threadIdx.x; index < end; index += step) {
            body(piece, index, width);
        }
    };
    switch (launch.piece_bytes) {
        case 16:
            return run(uint4{});
        case 8:
            return run(uint2{});
        case 4:
            return run(0u);
        case 2:
            return run(short{});
        default:
            return run(char{});
    }
}

extern "C" __global__ void __launch_bounds__(1024) gather(ReorderLaunch launch) {
    const unsigned count = resolve(launch.count);
    const long long row_count = launch.row_count < 0 ? count : launch.row_count;
    for_each_piece(launch, count, [&](auto piece, size_t index, unsigned width) {
        using Piece = decltype(piece);
        const size_t row = index / width;
        const long long source = index_at(launch, row);
        if (source >= 0 && source < row_count) {
            const size_t from = source * width + (index - row * width);
            static_cast<Piece*>(launch.gathered)[index] = static_cast<const Piece*>(launch.rows)[from];
        } else if (!*launch.refused) {
            *launch.refused = 1;
            report(launch.count.fault, kIndexOutOfRange, source, row_count);
        }
    });
}

// Completes a reorder in place, unless the gather was refused.
extern "C" __global__ void __launch_bounds__(1024) copy_back(ReorderLaunch launch) {
    if (*launch.refused) return;
    for_each_piece(launch, resolve(launch.count), [&](auto piece, size_t index, unsigned) {
        using Piece = decltype(piece);
        static_cast<Piece*>(const_cast<void*>(launch.rows))[index] =
            static_cast<const Piece*>(launch.gathered)[index];
    });
}
