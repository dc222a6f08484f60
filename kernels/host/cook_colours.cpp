// The cooker's ordering of links: into colours that can run in parallel, and within each for the GPU.
// Each entry point returns zero if it runs out of memory.
#include <algorithm>
#include <numeric>
#include <vector>

#include "physics/cloth_layout.h"

using treadle::Link;

namespace {

// Eight GPU threads at a time move their rows through shared memory, whose banks repeat every eight rows.
constexpr int kBankGroup = 8;
constexpr int kLookAhead = 48;

struct BanksInUse {
    unsigned first = 0, second = 0;

    static unsigned bank(int particle) { return 1u << (particle % kBankGroup); }
    bool admits(Link link) const { return !(first & bank(link.a)) && !(second & bank(link.b)); }
    void take(Link link) { first |= bank(link.a), second |= bank(link.b); }
};

// Brings to the front a link that fits, turned round if that helps.
void pick_link(Link* front, Link* end, const BanksInUse& banks) {
    for (Link* link = front; link < end; ++link) {
        if (!banks.admits(*link) && banks.admits({link->b, link->a})) std::swap(link->a, link->b);
        if (banks.admits(*link)) {
            std::rotate(front, link, link + 1);
            return;
        }
    }
}

}  // namespace

// Gives each link in turn the lowest colour that is free at both its ends, 64 colours at a time.
extern "C" int treadle_colour_links(const Link* links, int link_count, int particle_count, int* colours) try {
    std::vector<unsigned long long> taken(particle_count);
    std::vector<int> waiting(link_count), deferred;
    std::iota(waiting.begin(), waiting.end(), 0);
    for (int base = 0; !waiting.empty(); base += 64) {
        for (const int index : waiting) taken[links[index].a] = taken[links[index].b] = 0;
        for (const int index : waiting) {
            const auto [a, b] = links[index];
            const unsigned long long free = ~(taken[a] | taken[b]);
            if (free == 0) {
                deferred.push_back(index);
                continue;
            }
            const int colour = __builtin_ctzll(free);
            colours[index] = base + colour;
            taken[a] |= 1ull << colour;
            taken[b] |= 1ull << colour;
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
        const int begin = colour_starts[colour], end = colour_starts[colour + 1];
        BanksInUse banks;
        for (int index = begin; index < end; ++index) {
            if ((index - begin) % kBankGroup == 0) banks = {};
            pick_link(links + index, links + std::min(end, index + kLookAhead), banks);
            banks.take(links[index]);
        }
    }
    return 1;
}
