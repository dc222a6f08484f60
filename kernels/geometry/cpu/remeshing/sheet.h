// A consistently wound manifold mesh, with the edits that keep it one.
#pragma once

#include <algorithm>
#include <vector>

#include "geometry/cpu/triangle.h"

namespace treadle::cooking {

constexpr int kNone = -1;

// Half-edge 3f + k runs from corner k of face f to the next.
inline int next(int edge) { return edge % 3 == 2 ? edge - 2 : edge + 1; }
inline int previous(int edge) { return edge % 3 == 0 ? edge + 2 : edge - 1; }

struct Vertex {
    Point point;
    int edge = kNone;     // one that starts here, and on an outline the one along it
    int source = kNone;   // the input vertex, which sheets that meet there share
    int home = kNone;     // the face of the guiding surface that it lies on
    int outline = kNone;  // the guiding outline that it lies on,
    double along = 0;     // and how far along
    double size = 0;      // the length wanted of its edges
    bool fixed = false;
};

// A removed face starts its half-edges at kNone, and a removed vertex has no edge.
struct Sheet {
    std::vector<Vertex> vertices;
    std::vector<int> starts, twins;  // by half-edge

    int edge_count() const { return int(starts.size()); }
    int face_count() const { return edge_count() / 3; }
    int vertex_count() const { return int(vertices.size()); }
    int end(int edge) const { return starts[next(edge)]; }
    int apex(int edge) const { return starts[previous(edge)]; }
    Point at(int vertex) const { return vertices[vertex].point; }
    Point span(int edge) const { return at(end(edge)) - at(starts[edge]); }
    bool is_on_outline(int vertex) const { return twins[vertices[vertex].edge] == kNone; }
    // True of one half of each edge.
    bool leads(int edge) const { return starts[edge] != kNone && twins[edge] < edge; }
    const Corners* faces() const { return reinterpret_cast<const Corners*>(starts.data()); }

    Triangle triangle(int face) const {
        return {at(starts[3 * face]), at(starts[3 * face + 1]), at(starts[3 * face + 2])};
    }

    Point normal(int face) const { return unit_or_zero(triangle(face).vector_area()); }

    // Of its face, at its start.
    double angle(int edge) const {
        const Point a = span(edge), b = span(previous(edge));
        return arc_tangent(length(cross(a, b)), -dot(a, b));
    }

    // Visits the half-edges that start at a vertex, unless they are more than `most`: then it stops and
    // fails.
    template <class Visit>
    bool around(int vertex, Visit visit, int most = -1) const {
        const int first = vertices[vertex].edge;
        for (int edge = first; most-- != 0;) {
            visit(edge);
            edge = twins[previous(edge)];
            if (edge == kNone || edge == first) return true;
        }
        return false;
    }

    template <class Visit>
    bool neighbours(int vertex, Visit visit, int most = -1) const {
        const auto each = [&](int edge) {
            visit(end(edge));
            if (twins[previous(edge)] == kNone) visit(apex(edge));
        };
        return around(vertex, each, most);
    }

    // The vertex before this one on its outline.
    int before(int vertex) const {
        int last = kNone;
        around(vertex, [&](int edge) { last = edge; });
        return apex(last);
    }

    // Calls visit(half-edges) for each outline.
    template <class Visit>
    void for_each_outline(Visit visit) const {
        std::vector<char> seen(starts.size());
        std::vector<int> loop;
        for (int first = 0; first < edge_count(); ++first) {
            loop.clear();
            for (int edge = first; twins[edge] == kNone && !seen[edge]; edge = vertices[end(edge)].edge)
                seen[edge] = true, loop.push_back(edge);
            if (!loop.empty()) visit(loop);
        }
    }

    void link(int edge, int twin) {
        if (edge != kNone) twins[edge] = twin;
        if (twin != kNone) twins[twin] = edge;
    }

    // Returns its first half-edge.
    int add_face(int a, int b, int c) {
        starts.insert(starts.end(), {a, b, c});
        twins.insert(twins.end(), 3, kNone);
        return edge_count() - 3;
    }

    void split(int edge, const Vertex& middle) {
        const int twin = twins[edge], added = vertex_count();
        vertices.push_back(middle);
        const int half = split_face(edge, added);
        vertices[added].edge = half;
        if (twin != kNone) link(edge, split_face(twin, added)), link(twin, half);
    }

    void flip(int edge) {
        const int twin = twins[edge], a = starts[edge], b = end(edge), c = apex(edge), d = apex(twin);
        const int left = next(edge), right = next(twin), beyond_left = twins[left],
                  beyond_right = twins[right];
        starts[left] = d, starts[right] = c;
        link(edge, beyond_right), link(twin, beyond_left), link(left, right);
        if (vertices[a].edge == right) vertices[a].edge = edge;
        if (vertices[b].edge == left) vertices[b].edge = twin;
    }

    // Merges the start of `edge` into its end.
    void collapse(int edge) {
        const int gone = starts[edge], kept = end(edge), twin = twins[edge];
        around(gone, [&](int own) { starts[own] = kept; });
        vertices[gone].edge = kNone;
        int survivors[4] = {kNone, kNone, kNone, kNone}, *survivor = survivors;
        for (const int side : {edge, twin}) {
            if (side == kNone) continue;
            const int left = twins[next(side)], right = twins[previous(side)];
            link(left, right);
            *survivor++ = left, *survivor++ = right;
            std::fill_n(&starts[side - side % 3], 3, kNone);
        }
        for (const int each : survivors) {
            if (each != kNone) rewind(each), rewind(next(each));
        }
    }

    // Leaves out what was removed, and gives each fan of faces a vertex of its own.
    void compact() {
        std::vector<int> places(face_count(), kNone);
        Sheet made;
        for (int face = 0; face < face_count(); ++face) {
            if (starts[3 * face] != kNone) places[face] = made.add_face(kNone, kNone, kNone);
        }
        const auto moved = [&](int edge) {
            return edge == kNone || places[edge / 3] == kNone ? kNone : places[edge / 3] + edge % 3;
        };
        for (int edge = 0; edge < edge_count(); ++edge) {
            if (starts[edge] != kNone) made.twins[moved(edge)] = moved(twins[edge]);
        }
        for (int edge = 0; edge < edge_count(); ++edge) {
            if (starts[edge] == kNone || made.starts[moved(edge)] != kNone) continue;
            const int added = made.vertex_count();
            made.vertices.push_back(vertices[starts[edge]]);
            made.starts[moved(edge)] = added;
            made.rewind(moved(edge));
            made.around(added, [&](int own) { made.starts[own] = added; });
        }
        *this = std::move(made);
    }

    // Returns whether any face passed `test`.
    template <class Test>
    bool remove_faces(Test test) {
        bool any = false;
        for (int face = 0; face < face_count(); ++face) {
            if (test(face)) std::fill_n(&starts[3 * face], 3, kNone), any = true;
        }
        if (any) compact();
        return any;
    }

  private:
    // Gives the start of `edge` its first half-edge.
    void rewind(int edge) {
        int first = edge;
        while (twins[first] != kNone && (first = next(twins[first])) != edge) continue;
        vertices[starts[edge]].edge = first;
    }

    // `edge` keeps its first half. Returns the second.
    int split_face(int edge, int middle) {
        const int far = end(edge), half = add_face(middle, far, apex(edge));
        link(half + 1, twins[next(edge)]), link(half + 2, next(edge));
        if (vertices[far].edge == next(edge)) vertices[far].edge = half + 1;
        starts[next(edge)] = middle;
        return half;
    }
};

}  // namespace treadle::cooking
