// The surface and the outlines that a sheet keeps to while it is remeshed.
#pragma once

#include "geometry/cpu/remeshing/sheet.h"

namespace treadle::cooking {

struct Outline {
    std::vector<int> vertices;
    std::vector<double> alongs;  // of each, and then the whole length

    double whole() const { return alongs.back(); }
    double forward(double from, double to) const { return to >= from ? to - from : to - from + whole(); }
};

class Guide {
  public:
    // Tells each vertex of `sheet` where it lies, and fixes the corners.
    Guide(Sheet& sheet, double spacing) : surface_(sheet), visits_(sheet.face_count()) {
        for (Vertex& vertex : sheet.vertices) vertex.home = vertex.edge / 3;
        sheet.for_each_outline([&](const std::vector<int>& loop) {
            Outline outline{{}, {0}};
            for (const int edge : loop) {
                Vertex& vertex = sheet.vertices[sheet.starts[edge]];
                vertex.outline = int(outlines_.size()), vertex.along = outline.whole();
                outline.vertices.push_back(sheet.starts[edge]);
                outline.alongs.push_back(outline.whole() + length(sheet.span(edge)));
            }
            fix_corners(sheet, outline, std::min(spacing, outline.whole() / 4));
            outlines_.push_back(std::move(outline));
        });
    }

    // On the outline, `share` of the way forward from one vertex to another.
    void slide(Vertex& vertex, const Vertex& from, const Vertex& to, double share) const {
        const Outline& outline = outlines_[from.outline];
        double along = from.along + share * outline.forward(from.along, to.along);
        if (along >= outline.whole()) along -= outline.whole();
        const auto& alongs = outline.alongs;
        const size_t index =
            std::upper_bound(alongs.begin() + 1, alongs.end() - 1, along) - alongs.begin() - 1;
        const int edge = surface_.vertices[outline.vertices[index]].edge;
        const double part = ratio_or_zero(along - alongs[index], alongs[index + 1] - alongs[index]);
        vertex.point = surface_.at(surface_.starts[edge]) + surface_.span(edge) * part;
        vertex.outline = from.outline, vertex.along = along, vertex.home = edge / 3;
    }

    // Walks from face to face, and so never lands on another layer, however near.
    void project(Vertex& vertex) {
        constexpr double kTie = 1 + 1e-6;
        Foot best = surface_.triangle(vertex.home).foot_of(vertex.point);
        visits_[vertex.home] = ++walks_;
        waiting_ = {{vertex.home, best}};
        while (!waiting_.empty()) {
            const auto [face, foot] = waiting_.back();
            waiting_.pop_back();
            if (foot.squared() > kTie * best.squared()) continue;
            for (int edge = 3 * face; edge < 3 * face + 3; ++edge) {
                const int twin = surface_.twins[edge];
                if (twin == kNone || visits_[twin / 3] == walks_ || foot.weights[previous(edge) % 3] > 0)
                    continue;
                visits_[twin / 3] = walks_;
                const Foot other = surface_.triangle(twin / 3).foot_of(vertex.point);
                if (other.squared() < best.squared()) best = other, vertex.home = twin / 3;
                waiting_.push_back({twin / 3, other});
            }
        }
        vertex.point = vertex.point - best.offset;
    }

  private:
    // Turns are measured within the surface, where a pleat has none, and over a stretch, where jags cancel.
    static void fix_corners(Sheet& sheet, const Outline& outline, double spacing) {
        constexpr double kGentle = 0.45, kRound = 0.8, kSharp = 1.0;  // radians
        const int count = int(outline.vertices.size());
        std::vector<double> turns(count, kPi);
        for (int index = 0; index < count; ++index) {
            sheet.around(outline.vertices[index], [&](int edge) { turns[index] -= sheet.angle(edge); });
        }
        const auto for_each_within = [&](int index, double reach, auto visit) {
            for (const int step : {1, count - 1}) {
                for (int other = (index + step) % count; other != index; other = (other + step) % count) {
                    const double a = outline.alongs[index], b = outline.alongs[other];
                    const double distance = step == 1 ? outline.forward(a, b) : outline.forward(b, a);
                    if (distance >= reach) break;
                    visit(other, distance / reach);
                }
            }
        };
        std::vector<std::pair<double, int>> corners;
        for (int index = 0; index < count; ++index) {
            double turn = turns[index];
            for_each_within(index, spacing / 2,
                            [&](int other, double far) { turn += turns[other] * (1 - far); });
            const double own = turn < 0 ? -turns[index] : turns[index];
            if (std::abs(turn) > (own > kGentle && own < kSharp ? kGentle : kRound))
                corners.push_back({-std::abs(turn) - own, index});
        }
        std::sort(corners.begin(), corners.end());
        for (const auto& [rank, index] : corners) {
            bool is_clear = true;
            // The end of a strap has two sharp ones close together.
            const double reach = spacing * (std::abs(turns[index]) > kSharp ? 0.15 : 0.7);
            for_each_within(index, reach, [&](int other, double) {
                is_clear &= !sheet.vertices[outline.vertices[other]].fixed;
            });
            sheet.vertices[outline.vertices[index]].fixed |= is_clear;
        }
    }

    const Sheet surface_;
    std::vector<Outline> outlines_;
    std::vector<unsigned> visits_;  // the last walk that reached each face
    unsigned walks_ = 0;
    std::vector<std::pair<int, Foot>> waiting_;
};

}  // namespace treadle::cooking
