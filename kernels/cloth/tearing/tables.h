// Makes all that a frame reads of a torn mesh, from its Topology and the whole fabric's tables.
#pragma once

#include "cloth/tearing/clusters.h"
#include "cloth/tearing/links.h"
#include "cloth/tearing/tethers.h"

namespace treadle {

template <class Team>
TREADLE_INLINE void map_vertices(const Team& team, const TornMesh& mesh) {
    const FabricRecord& fabric = mesh.given.fabric;
    const TornTables& tables = mesh.tables;
    team.for_each(mesh.now.status->vertex_count, [&](int vertex) {
        const int index = vertex - fabric.vertex_count;
        const int particle = index < 0 ? fabric.particle_of_vertex[vertex] : mesh.now.added[index].particle;
        tables.particle_of_vertex[vertex] = particle;
        if (index < 0 ? fabric.vertex_of_particle[particle] != vertex
                      : index > 0 && mesh.now.added[index - 1].particle == particle)
            return;
        tables.vertex_of_particle[particle] = vertex;
        tables.sources[particle] =
            fabric.particle_of_vertex[ancestor_below(0, vertex, mesh.now.added, fabric.vertex_count)];
    });
    team.sync();
    team.for_each(mesh.triangle_count(), [&](int triangle) {
        int* own = tables.particles + 3 * triangle;
        for (int which = 0; which < 3; ++which)
            own[which] = tables.particle_of_vertex[mesh.now.vertices[3 * triangle + which]];
        tables.triangles[triangle] = {own[0], own[1], own[2], 0};
    });
    team.sync();
}

// Copies share out their source's mass by their triangles' areas.
TREADLE_INLINE void inherit(const TornMesh& mesh, int particle) {
    const ClothRecord& given = mesh.given;
    const TornTables& tables = mesh.tables;
    const int source = tables.sources[particle];
    float own = 0.0f, all = 0.0f;
    mesh.for_each_whole_corner(source, [&](int corner) {
        all += mesh.whole.half_edges[corner].area;
        if (mesh.particle_at(corner) == particle) own += mesh.whole.half_edges[corner].area;
    });
    const float share = own > 0.0f && own < all ? own / all : 1.0f;
    const Vec4<float> rest = unpack(given.pins.rest[source]);
    tables.rest[particle] = to_row(rest.xyz, share < 1.0f ? rest.w / share : rest.w);
    tables.target_rows[particle] = given.pins.target_rows[source];
    if (given.elements.count) tables.masses[particle] = given.elements.masses[source] * share;
    if (!given.skin.bones) return;
    for (int slot = 0; slot < kInfluences; ++slot) {
        tables.bones[kInfluences * particle + slot] = given.skin.bones[kInfluences * source + slot];
        tables.weights[kInfluences * particle + slot] = given.skin.weights[kInfluences * source + slot];
    }
    if (given.skin.travel) tables.travel[particle] = given.skin.travel[source];
    if (given.skin.backstops) tables.backstops[particle] = given.skin.backstops[source];
}

// Lists what `for_each_of(particle, visit)` visits, for each particle in turn.
template <class Team, class Entry, class ForEachOf>
TREADLE_INLINE void list_by_particle(const Team& team, const TornMesh& mesh, int* starts, Entry* entries,
                                     ForEachOf for_each_of) {
    if (team.leads()) starts[0] = 0;
    team.lay_out(
        mesh.tables, mesh.particle_count(),
        [&](int particle) {
            int count = 0;
            for_each_of(particle, [&](Entry) { ++count; });
            return count;
        },
        [&](int particle, long long first, long long) {
            for_each_of(particle, [&](Entry entry) { entries[first++] = entry; });
            starts[particle + 1] = static_cast<int>(first);
        });
}

// One that is torn has a single particle four times over, and does nothing.
TREADLE_INLINE Corners torn_hinge(const TornMesh& mesh, Link halves) {
    const int first = mesh.particle_at(halves.a);
    if (mesh.now.torn[halves.a]) return {first, first, first, first};
    return {first, mesh.particle_at(next_corner(halves.a)), mesh.particle_at(last_corner(halves.a)),
            mesh.particle_at(last_corner(halves.b))};
}

// The side takes whatever angle costs least, as engine/cloth/cooking/elements.py has it for a rim.
TREADLE_INLINE void open_side(Element& element, int side) {
    float *own = &element.own_terms.x, *pairs = &element.pair_terms.x;
    const int next = (side + 1) % 3, last = (side + 2) % 3;
    const float with_next = pairs[last], with_last = pairs[next], inverse = ratio_or_zero(1.0f, own[side]);
    own[next] = maximum(own[next] - with_next * with_next * inverse, 0.0f);
    own[last] = maximum(own[last] - with_last * with_last * inverse, 0.0f);
    pairs[side] -= with_next * with_last * inverse;
    own[side] = pairs[next] = pairs[last] = (&element.shares.x)[side] = 0.0f;
}

TREADLE_INLINE void tear_element(const TornMesh& mesh, int triangle) {
    Element& element = mesh.tables.elements[triangle] = mesh.given.elements.elements[triangle];
    element.corners = mesh.tables.triangles[triangle];
    for (int side = 0; side < 3; ++side) {
        const int half_edge = 3 * triangle + side;
        const int beyond = mesh.is_open(half_edge) ? half_edge : mesh.whole.half_edges[half_edge].opposite;
        (&element.wings.a)[side] = mesh.particle_at(last_corner(beyond));
        if (mesh.now.torn[half_edge]) open_side(element, side);
    }
}

template <class Team>
TREADLE_INLINE void tear_elements(const Team& team, const TornMesh& mesh) {
    const ElementsRecord& given = mesh.given.elements;
    const TornTables& tables = mesh.tables;
    team.for_each(given.count, [&](int triangle) { tear_element(mesh, triangle); });
    team.sync();
    list_by_particle(team, mesh, tables.force_starts, tables.forces, [&](int particle, auto visit) {
        const int source = tables.sources[particle];
        for (int slot = given.force_starts[source]; slot < given.force_starts[source + 1]; ++slot) {
            const int force = given.forces[slot], which = force % kForcesPerElement;
            const Element& element = tables.elements[force / kForcesPerElement];
            if ((which < 3 ? &element.corners.a : &element.wings.a)[which % 3] == particle) visit(force);
        }
    });
}

template <class Team>
TREADLE_INLINE void tear_piece(const Team& team, const TornMesh& mesh) {
    const TornPiece& piece = mesh.record.piece;
    const auto stands_for_edge = [&](int half_edge) {
        return mesh.is_open(half_edge) || half_edge < mesh.whole.half_edges[half_edge].opposite;
    };
    team.for_each(mesh.triangle_count(), [&](int index) {
        const int first = 3 * mesh.whole.near_together[index];
        const int sides =
            stands_for_edge(first) | stands_for_edge(first + 1) << 1 | stands_for_edge(first + 2) << 2;
        piece.faces[index] = {mesh.particle_at(first), mesh.particle_at(first + 1),
                              mesh.particle_at(first + 2), sides};
    });
    list_by_particle(team, mesh, piece.link_starts, piece.links, [&](int particle, auto visit) {
        mesh.for_each_spoke(particle, [&](Spoke spoke) {
            if (stands_for_edge(spoke.half_edge) && !mesh.whole.half_edges[spoke.half_edge].is_diagonal)
                visit(PieceLink{spoke.other, mesh.whole.half_edges[spoke.half_edge].length});
        });
    });
    const int count = mesh.particle_count();
    team.for_each(piece.point_count - count,
                  [&](int spare) { piece.link_starts[count + 1 + spare] = piece.link_starts[count]; });
}

// A piece that has been parted from its pins is no longer worn, so its skin must not hold it in the air.
template <class Team>
TREADLE_INLINE void free_scraps(const Team& team, const TornMesh& mesh) {
    constexpr float kAnyTravel = 1e9f;
    const TornTables& tables = mesh.tables;
    team.for_each(mesh.particle_count(), [&](int particle) {
        const int source = tables.sources[particle];
        if (tables.anchors[particle] == particle && mesh.given.pins.anchors[source] != source &&
            tables.travel[particle] > 0.0f)
            tables.travel[particle] = kAnyTravel;
    });
    team.sync();
}

// It ends with a barrier.
template <class Team>
TREADLE_OUTLINE void build_tables(const Team& team, const TornMesh& mesh) {
    const TornTables& tables = mesh.tables;
    const HingesRecord& hinges = mesh.given.hinges;
    map_vertices(team, mesh);
    team.for_each(mesh.particle_count(), [&](int particle) { inherit(mesh, particle); });
    team.for_each(hinges.colours ? hinges.colour_starts[hinges.colours] : 0, [&](int hinge) {
        tables.hinges[hinge] = torn_hinge(mesh, mesh.record.hinge_halves[hinge]);
    });
    list_by_particle(team, mesh, tables.corner_starts, tables.corners, [&](int particle, auto visit) {
        mesh.for_each_corner(particle, [&](int corner) { visit(corner + corner / 3); });
    });
    if (mesh.given.elements.count) tear_elements(team, mesh);
    if (mesh.given.clusters.count) TornClusters(mesh).build(team);
    tear_piece(team, mesh);
    TornLinks(mesh).build(team);
    TornTethers(mesh).build(team);
    if (mesh.given.skin.bones && mesh.given.skin.travel) free_scraps(team, mesh);
}

}  // namespace treadle
