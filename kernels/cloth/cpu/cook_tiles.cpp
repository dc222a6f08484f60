// Finds what a tile of a large cloth needs in order to solve its links alone. engine/cloth/cooking/tiles.py
// says what a tile is. Each entry point returns zero if it runs out of memory.
#include <numeric>
#include <vector>

#include "cloth/cpu/banks.h"
#include "cloth/layout.h"

using treadle::Link;

namespace {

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
        treadle::avoid_bank_conflicts(links.data(), links.size());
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
