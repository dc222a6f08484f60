// What a renderer reads of a torn mesh. It needs only a finished frame, so the next may be running.
#pragma once

#include "cloth/tearing/mesh.h"

namespace treadle {

class TornView {
  public:
    TREADLE_INLINE TornView(const TornViewRequest& request, long long cloth)
        : request_(request),
          vertices_(request.first.vertices + cloth * request.whole.corner_count),
          added_(request.first.added + cloth * (request.capacity - request.vertex_count)),
          positions_(request.positions + cloth * request.capacity),
          normals_(request.normals + cloth * request.capacity),
          count_(request.first.status[cloth].vertex_count) {}

    // Weighted by area, and smooth across welded seams but not across tears.
    TREADLE_INLINE void store_normal(int vertex) const {
        Vec3<float> sum{};
        if (vertex < count_) {
            const WholeMesh& whole = request_.whole;
            const int source =
                request_.particle_of_vertex[ancestor_below(0, vertex, added_, request_.vertex_count)];
            for (int slot = whole.corner_starts[source]; slot < whole.corner_starts[source + 1]; ++slot) {
                const int corner = whole.corners[slot];
                if (particle_of(vertices_[corner]) != particle_of(vertex)) continue;
                sum = sum + cross(at(next_corner(corner)) - at(corner), at(last_corner(corner)) - at(corner));
            }
        }
        normals_[vertex] = unit_or_zero(sum * (1.0f / request_.spacing));
    }

    // After the normals.
    TREADLE_INLINE RenderVertex drawn_corner(int index) const {
        const DrawnCorner& drawn = request_.drawn.corners[index];
        bool has_parted = false;
        for (int slot = drawn.first_pair; slot < drawn.end_pair; ++slot) {
            const Link pair = request_.drawn.pairs[slot];
            has_parted |= particle_of(vertices_[pair.a]) != particle_of(vertices_[pair.b]);
        }
        const CornerPlace& place = has_parted ? drawn.home : drawn.usual;
        const int first = 3 * place.triangle;
        const Vec3<float> start = at(first), side = at(first + 1) - start, other = at(first + 2) - start;
        const Vec3<float> face = cross(side, other);
        // A place may be outside its triangle.
        const float weights[3] = {1.0f - place.weights[0] - place.weights[1], place.weights[0],
                                  place.weights[1]};
        Vec3<float> smooth{};
        for (int which = 0; which < 3; ++which)
            smooth = add_scaled(smooth, normals_[vertices_[first + which]], maximum(weights[which], 0.0f));
        const Vec3<float> z = unit_or_zero(dot(smooth, smooth) > 0.0f ? smooth : face),
                          y = unit_or_zero(cross(z, side)), x = cross(y, z);
        const auto turned = [&](Vec3<float> vector) { return x * vector.x + y * vector.y + z * vector.z; };
        return {start + (side * weights[1] + other * weights[2] + turned(place.offset)), turned(place.normal),
                turned(place.tangent), drawn.handedness};
    }

  private:
    TREADLE_INLINE Vec3<float> at(int corner) const { return positions_[vertices_[corner]]; }

    TREADLE_INLINE int particle_of(int vertex) const {
        const int index = vertex - request_.vertex_count;
        return index < 0 ? request_.particle_of_vertex[vertex] : added_[index].particle;
    }

    const TornViewRequest& request_;
    const int* vertices_;
    const AddedVertex* added_;
    const Vec3<float>* positions_;
    Vec3<float>* normals_;
    const int count_;
};

}  // namespace treadle
