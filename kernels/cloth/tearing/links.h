// The links of a torn mesh. Each of the fabric's keeps its colour, since copies of different particles
// differ. One that a tear crosses joins a particle to itself. One along a tear gets a twin, in a colour of
// twins.
#pragma once

#include "cloth/tearing/mesh.h"

namespace treadle {

class TornLinks {
  public:
    TREADLE_INLINE explicit TornLinks(const TornMesh& mesh)
        : mesh_(mesh), fabric_(mesh.given.fabric), colours_(fabric_.first_colours[kConstraintKinds]) {}

    // It ends with a barrier.
    template <class Team>
    TREADLE_INLINE void build(const Team& team) const {
        int *twin_places = mesh_.tables.twins, *shifts = twin_places + colours_;
        team.for_each(colours_, [&](int colour) { twin_places[colour] = 0; });
        team.sync();
        for_each_link(team, [&](int colour, int, Link, Link twin) {
            if (twin.a >= 0) add_atomically(twin_places[colour], 1);
        });
        if (team.leads()) lay_out_colours(twin_places, shifts);
        team.sync();
        for_each_link(team, [&](int colour, int link, Link own, Link twin) {
            store(link + shifts[colour], link, own);
            if (twin.a >= 0) store(add_atomically(twin_places[colour], 1), link, twin);  // any order will do
        });
    }

  private:
    TREADLE_INLINE Link ends_by(const LinkRoute& route) const {
        if (route.from < 0) return {-1, -1};
        for (const int half_edge : route.crossed) {
            if (half_edge >= 0 && mesh_.now.torn[half_edge]) return {-1, -1};
        }
        return {mesh_.particle_at(route.from), mesh_.particle_at(route.to)};
    }

    template <class Team, class Visit>
    TREADLE_INLINE void for_each_link(const Team& team, Visit visit) const {
        for (int colour = 0; colour < colours_; ++colour) {
            const int first = fabric_.colour_starts[colour];
            team.for_each(fabric_.colour_starts[colour + 1] - first, [&](int index) {
                const int link = first + index;
                Link own = ends_by(mesh_.whole.routes[2 * link]),
                     twin = ends_by(mesh_.whole.routes[2 * link + 1]);
                if (own.a < 0) own = twin;
                if (own.a == twin.a && own.b == twin.b) twin = {-1, -1};
                if (own.a < 0) own = {fabric_.links[link].a, fabric_.links[link].a};
                visit(colour, link, own, twin);
            });
        }
        team.sync();
    }

    // `twins` turns from counts into places.
    TREADLE_INLINE void lay_out_colours(int* twins, int* shifts) const {
        int* starts = mesh_.tables.colour_starts;
        int made = 0, place = 0;
        for (int kind = 0; kind < kConstraintKinds; ++kind) {
            const int first = fabric_.first_colours[kind], end = fabric_.first_colours[kind + 1];
            mesh_.notes.first_colours[kind] = made;
            for (int colour = first; colour < end; ++colour) {
                starts[made++] = place, shifts[colour] = place - fabric_.colour_starts[colour];
                place += fabric_.colour_starts[colour + 1] - fabric_.colour_starts[colour];
            }
            for (int colour = first; colour < end; ++colour) {
                const int count = twins[colour];
                if (count) starts[made++] = twins[colour] = place;
                place += count;
            }
        }
        mesh_.notes.first_colours[kConstraintKinds] = made, starts[made] = place;
    }

    TREADLE_INLINE void store(int place, int link, Link ends) const {
        const TornTables& tables = mesh_.tables;
        const float rest_length = fabric_.rest_lengths[link];
        tables.links[place] = ends, tables.rest_lengths[place] = rest_length;
        if (tables.short_links)
            tables.short_links[place] = {unsigned(ends.a) | unsigned(ends.b) << 16, rest_length};
        if (tables.link_stiffness) tables.link_stiffness[place] = fabric_.link_stiffness[link];
    }

    const TornMesh& mesh_;
    const FabricRecord& fabric_;
    const int colours_;
};

}  // namespace treadle
