// Arranges links to be solved in parallel: into colours, within a colour for the GPU's shared memory, and
// into tiles (see engine/cloth/cooking/tiles.py). Each entry point returns zero if it runs out of memory.
#include <algorithm>
#include <numeric>
#include <vector>

#include "cloth/layout.h"

using treadle::Link;

namespace {

// Eight GPU threads at a time move their rows through shared memory, whose banks repeat every eight rows.
constexpr int kBankGroup = 8;
constexpr int kLookAhead = 48;

// Brings forward links whose ends are in banks that their group has not used, turned round if that helps.
// That changes no result.
template <class Joining>
void avoid_bank_conflicts(Joining* links, int count) {
    const auto bank = [](int particle) { return 1u << (particle % kBankGroup); };
    unsigned first_banks = 0, second_banks = 0;
    const auto fits = [&](int a, int b) { return !(first_banks & bank(a)) && !(second_banks & bank(b)); };
    const auto fits_either_way = [&](Joining link) { return fits(link.a, link.b) || fits(link.b, link.a); };
    for (int index = 0; index < count; ++index) {
        if (index % kBankGroup == 0) first_banks = second_banks = 0;
        Joining *front = links + index, *end = links + std::min(count, index + kLookAhead);
        if (Joining* link = std::find_if(front, end, fits_either_way); link != end) {
            if (!fits(link->a, link->b)) std::swap(link->a, link->b);
            std::rotate(front, link, link + 1);
        }
        first_banks |= bank(front->a), second_banks |= bank(front->b);
    }
}

struct TileLink {
    int a, b, source;
};

// Each particle's links, in the order of solving.
struct Incidence {
    std::vector<int> starts, links;

    Incidence(const Link* pairs, int link_count, int particle_count)
        : starts(particle_count + 1), links(2 * size_t(link_count)) {
        for (int link = 0; link < link_count; ++link) ++starts[pairs[link].a], ++starts[pairs[link].b];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (int link = link_count - 1; link >= 0; --link)
            links[--starts[pairs[link].a]] = links[--starts[pairs[link].b]] = link;
    }
};

// Finds what a tile needs in order to solve its links alone.
class Tracer {
  public:
    Tracer(const Link* pairs, const int* colour_starts, int colours, int particle_count)
        : pairs_(pairs),
          colour_starts_(colour_starts),
          incidence_(pairs, colour_starts[colours], particle_count),
          row_of_(particle_count, -1),
          by_colour_(colours) {}

    // Goes back through the colours, and adds the particles that the result so far depends on.
    const std::vector<int>& trace(const int* own, int count) {
        for (const int particle : particles_) row_of_[particle] = -1;
        particles_.clear(), cursors_.clear();
        for (int index = 0; index < count; ++index) admit(own[index]);
        for (int colour = by_colour_.size() - 1; colour >= 0; --colour) take_in(colour);
        std::sort(particles_.begin() + count, particles_.end());  // near rows are read together
        for (size_t row = count; row < particles_.size(); ++row) row_of_[particles_[row]] = row;
        return particles_;
    }

    // Of the last tile that was traced, between its rows.
    const std::vector<TileLink>& links_of(int colour) {
        std::vector<TileLink>& links = by_colour_[colour];
        for (TileLink& link : links) link.a = row_of_[link.a], link.b = row_of_[link.b];
        avoid_bank_conflicts(links.data(), links.size());
        return links;
    }

  private:
    void admit(int particle) {
        row_of_[particle] = particles_.size();
        particles_.push_back(particle);
        cursors_.push_back(incidence_.starts[particle + 1]);
    }

    // A row's link of this colour, or -1. Colours must be asked for from the last to the first.
    int link_at(int row, int colour) {
        const int first = incidence_.starts[particles_[row]];
        int& cursor = cursors_[row];
        while (cursor > first && incidence_.links[cursor - 1] >= colour_starts_[colour + 1]) --cursor;
        const int link = cursor > first ? incidence_.links[cursor - 1] : -1;
        return link >= colour_starts_[colour] ? link : -1;
    }

    void take_in(int colour) {
        by_colour_[colour].clear();
        for (int row = 0, rows = particles_.size(); row < rows; ++row) {
            const int link = link_at(row, colour);
            if (link < 0) continue;
            const auto [a, b] = pairs_[link];
            const int other = a == particles_[row] ? b : a;
            if (row_of_[other] < 0) admit(other);
            if (row_of_[other] > row) by_colour_[colour].push_back({a, b, link});
        }
    }

    const Link* pairs_;
    const int* colour_starts_;
    Incidence incidence_;
    std::vector<int> row_of_, particles_, cursors_;
    std::vector<std::vector<TileLink>> by_colour_;
};

}  // namespace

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
        avoid_bank_conflicts(links + begin, colour_starts[colour + 1] - begin);
    }
    return 1;
}

// Leaves the last of `particle_starts` at zero if a tile has over `most_rows`, or all have over `most_links`.
extern "C" int treadle_trace_tiles(const Link* pairs, const int* colour_starts, int colours, const int* own,
                                   const int* own_starts, int tiles, int most_rows, int most_links,
                                   int* particles, int* particle_starts, TileLink* links,
                                   int* link_starts) try {
    Tracer tracer(pairs, colour_starts, colours, own_starts[tiles]);
    for (int tile = 0; tile < tiles; ++tile) {
        const auto& rows = tracer.trace(own + own_starts[tile], own_starts[tile + 1] - own_starts[tile]);
        if (rows.size() > size_t(most_rows)) return 1;
        for (int colour = 0; colour < colours; ++colour, ++link_starts) {
            const auto& found = tracer.links_of(colour);
            if (found.size() > size_t(most_links - *link_starts)) return 1;
            link_starts[1] = std::copy(found.begin(), found.end(), links + *link_starts) - links;
        }
        particle_starts[tile + 1] =
            std::copy(rows.begin(), rows.end(), particles + particle_starts[tile]) - particles;
    }
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
