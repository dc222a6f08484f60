// The hide: the mesh that collides. Its points lie on the given surface, about one for each node, with more
// where it would otherwise stray from that.
#pragma once

#include <unordered_map>

#include "geometry/cpu/triangle_tree.h"
#include "soft/cpu/cooking/cage.h"

namespace treadle::cooking {

class Hide {
  public:
    std::vector<Point> points;
    std::vector<Corners> faces;  // wound outwards
    std::vector<double> depths;  // how thick the body is beneath each face, up to a limit

    // The mesh is welded, and measured in cells.
    Hide(std::vector<Point> vertices, const std::vector<Corners>& given, const Voxels& voxels,
         const Cage& cage)
        : samples_(std::move(vertices)), voxels_(voxels) {
        for (const Corners& face : given) volume_ += dot(samples_[face[0]], triangle(face).vector_area());
        for (const Corners& face : given) split(face);
        cluster_by_node(cage);
        join_clusters();
        for (int round = 0; round < kRounds && refine(); ++round) join_clusters();
        measure_depths();
    }

  private:
    static constexpr int kRounds = 4;
    static constexpr double kLongestEdge = 0.6, kTolerance = 0.08, kProbe = 0.3, kDeepest = 1.2;  // in cells

    std::vector<Point> samples_, normals_;
    std::vector<Corners> facets_;
    std::vector<int> clusters_;  // each sample's point, or -1
    std::vector<int> chosen_;    // each point's sample, or one beside it
    std::unordered_map<Bits, int> middles_;
    const Voxels& voxels_;
    double volume_ = 0;

    Triangle triangle(Corners face) const {
        return {samples_[face[0]], samples_[face[1]], samples_[face[2]]};
    }

    void split(Corners face) {
        const auto [p, q, r] = triangle(face);
        const double sides[3] = {length(q - p), length(r - q), length(p - r)};
        const int longest = std::max_element(sides, sides + 3) - sides;
        if (sides[longest] <= kLongestEdge) return add_facet(face);
        const int a = face[longest], b = face[(longest + 1) % 3], c = face[(longest + 2) % 3];
        const auto [entry, is_new] =
            middles_.try_emplace(Bits(std::min(a, b)) << 32 | std::max(a, b), samples_.size());
        const int middle = entry->second;
        if (is_new) samples_.push_back((samples_[a] + samples_[b]) * 0.5);
        split({a, middle, c}), split({middle, b, c});
    }

    // One that is buried, where parts overlap, is left out.
    void add_facet(Corners face) {
        const Triangle t = triangle(face);
        const Point out = unit_or_zero(t.vector_area()) * kProbe;
        const bool before = voxels_.encloses(t.centre() + out), behind = voxels_.encloses(t.centre() - out);
        if (before && behind) return;
        if (before || (!behind && volume_ < 0)) std::swap(face[1], face[2]);
        facets_.push_back(face);
    }

    void cluster_by_node(const Cage& cage) {
        normals_.resize(samples_.size()), clusters_.assign(samples_.size(), -1);
        for (const Corners& facet : facets_) {
            for (const int sample : facet)
                normals_[sample] = normals_[sample] + triangle(facet).vector_area(), clusters_[sample] = 0;
        }
        std::vector<int> of_node(cage.nodes.size(), -1);
        std::vector<Point> nodes;
        for (int sample = 0; sample < int(samples_.size()); ++sample) {
            if (clusters_[sample] < 0) continue;
            normals_[sample] = unit_or_zero(normals_[sample]);
            const int cell = cage.cell_at(samples_[sample]);
            const Point at = cage.within(cell, samples_[sample]);
            const int node = cage.corners[cell][(at.x > 0.5) + 2 * (at.y > 0.5) + 4 * (at.z > 0.5)];
            if (of_node[node] < 0) {
                of_node[node] = chosen_.size(), chosen_.push_back(sample);
                points.push_back(samples_[sample]), nodes.push_back(Cage::point_of(cage.nodes[node]));
            }
            clusters_[sample] = of_node[node];
        }
        for (const Corners& facet : facets_) {
            for (const int sample : facet) {
                const int point = clusters_[sample];
                const Point offset = triangle(facet).foot_of(nodes[point]).offset;
                if (length(offset) < length(nodes[point] - points[point]))
                    points[point] = nodes[point] - offset, chosen_[point] = sample;
            }
        }
    }

    void measure_depths() {
        if (faces.empty()) return;
        const TriangleTree tree(points.data(), faces.data(), faces.size());
        for (int face = 0; face < int(faces.size()); ++face) {
            const Triangle own = tree.triangle(face);
            const Point down = unit_or_zero(own.vector_area()) * -1.0;
            const auto is_beneath = [&](int other) {
                return dot(tree.triangle(other).vector_area(), down) > 0;
            };
            depths.push_back(
                std::min(kDeepest, tree.first_hit(own.centre(), down, kDeepest, is_beneath).measure));
        }
    }

    void join_clusters() {
        faces.clear();
        while (points.size() < chosen_.size()) points.push_back(samples_[chosen_[points.size()]]);
        for (const Corners& facet : facets_) {
            Corners face{clusters_[facet[0]], clusters_[facet[1]], clusters_[facet[2]]};
            if (face[0] == face[1] || face[1] == face[2] || face[2] == face[0]) continue;
            std::rotate(face.begin(), std::min_element(face.begin(), face.end()), face.end());
            faces.push_back(face);
        }
        std::sort(faces.begin(), faces.end());
        faces.erase(std::unique(faces.begin(), faces.end()), faces.end());
    }

    // Splits each cluster at the sample that is furthest from the hide, if that is too far.
    bool refine() {
        const int count = chosen_.size();
        std::vector<Corners> shown = faces;
        for (int point = 0; point < count; ++point) shown.push_back({point, point, point});
        if (shown.empty()) return false;
        const TriangleTree tree(points.data(), shown.data(), shown.size());
        std::vector<std::pair<double, int>> worst(count, {kTolerance * kTolerance, -1});
        int near = 0;
        for (int sample = 0; sample < int(samples_.size()); ++sample) {
            if (clusters_[sample] < 0) continue;
            auto& known = worst[clusters_[sample]];
            if (tree.triangle(near).foot_of(samples_[sample]).squared() <= known.first) continue;
            const auto found = tree.nearest(samples_[sample]);
            near = found.face;
            if (found.measure > known.first) known = {found.measure, sample};
        }
        std::vector<int> offshoots(count, -1);
        for (int point = 0; point < count; ++point) {
            if (worst[point].second >= 0)
                offshoots[point] = chosen_.size(), chosen_.push_back(worst[point].second);
        }
        for (int sample = 0; sample < int(samples_.size()); ++sample) {
            int& cluster = clusters_[sample];
            if (cluster < 0 || offshoots[cluster] < 0) continue;
            if (unlikeness(sample, chosen_[offshoots[cluster]]) < unlikeness(sample, chosen_[cluster]))
                cluster = offshoots[cluster];
        }
        return int(chosen_.size()) > count;
    }

    // The two sides of a plate are far apart, however thin it is.
    double unlikeness(int a, int b) const {
        return length(samples_[a] - samples_[b]) + std::max(0.0, -dot(normals_[a], normals_[b]));
    }
};

}  // namespace treadle::cooking
