// The cooker's ordering of links: into colours that can run in parallel, and within each for the GPU.
// Each entry point returns zero if it runs out of memory.
#include <numeric>
#include <vector>

#include "cloth/cpu/banks.h"
#include "cloth/layout.h"

using treadle::Link;

// Gives each link in turn the lowest colour that is free at all its `ends` particles, 64 colours at a time.
extern "C" int treadle_colour_links(const int* links, int link_count, int ends, int particle_count,
                                    int* colours) try {
    std::vector<unsigned long long> taken(particle_count);
    std::vector<int> waiting(link_count), deferred;
    std::iota(waiting.begin(), waiting.end(), 0);
    for (int base = 0; !waiting.empty(); base += 64) {
        const auto for_ends = [&](size_t index, auto act) {
            for (int end = 0; end < ends; ++end) act(taken[links[index * ends + end]]);
        };
        for (const int index : waiting) for_ends(index, [](auto& used) { used = 0; });
        for (const int index : waiting) {
            unsigned long long free = ~0ull;
            for_ends(index, [&](auto used) { free &= ~used; });
            if (free == 0) {
                deferred.push_back(index);
                continue;
            }
            const int colour = __builtin_ctzll(free);
            colours[index] = base + colour;
            for_ends(index, [&](auto& used) { used |= 1ull << colour; });
        }
        waiting.swap(deferred);
        deferred.clear();
    }
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}

extern "C" int treadle_avoid_bank_conflicts(Link* links, const int* colour_starts, int colour_count) {
    for (int colour = 0; colour < colour_count; ++colour) {
        const int begin = colour_starts[colour];
        treadle::avoid_bank_conflicts(links + begin, colour_starts[colour + 1] - begin);
    }
    return 1;
}
