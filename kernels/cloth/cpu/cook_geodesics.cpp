// Finds each point's nearest pin along a surface. The entry point returns zero if it runs out of memory.
//
// Points settle in order of distance. Each remembers where its path last bent (its source), lays its
// triangles flat, and offers its neighbours the straight line from there. Before an offer is taken, the line
// is traced back to settled points, so that it cannot cross a hole or undercut what they found.
#include <algorithm>
#include <cmath>
#include <complex>
#include <queue>
#include <tuple>
#include <vector>

#include "cloth/cpu/cook_surface.h"

namespace {

// An edge from the point at the origin, with the triangle that lies anticlockwise of it.
struct Spoke {
    int end, triangle;
    Place place;
};

// A path from `anchor` to `point`, whose source lies at (radius, 0). If it is not yet traced, the spoke leads
// to the point that offered it.
struct Offer {
    double length, radius;
    Spoke spoke;
    int point, anchor;
    bool traced;
    size_t number = 0;  // breaks ties, which C++ libraries take off a heap in different orders

    bool operator>(const Offer& other) const {
        return length != other.length ? length > other.length : number > other.number;
    }
};

// An edge that a line from the origin passes through, with the triangle that it is reached by.
struct Gate {
    int below, above, triangle;
    Place at_below, at_above;
};

double size_of(Place place) { return std::sqrt(place.real() * place.real() + place.imag() * place.imag()); }

// Above the rounding of float32 positions, and too small an angle to change a length.
constexpr double kStraight = 1e-4;

bool is_left_of(Place line, Place place) { return line.real() * place.imag() > line.imag() * place.real(); }

// Turns the plane about `place`, where `point` lies, until the source is on the x axis.
Offer line_offer(Place source, int point, Place place, Spoke spoke, double before_source, int anchor) {
    const double radius = size_of(source - place);
    spoke.place = (spoke.place - place) * std::conj(source - place) / radius;
    return {before_source + radius, radius, spoke, point, anchor, false};
}

bool is_below_axis(Place place) { return place.imag() < -kStraight * std::abs(place.real()); }

class March {
  public:
    March(const Surface& surface, int count, int* anchors, double* lengths)
        : surface_(surface), anchors_(anchors), lengths_(lengths), offered_by_(count, kNone) {}

    void run() {
        const int count = offered_by_.size();
        for (int point = 0; point < count; ++point) lengths_[point] = is_settled(point) ? 0 : INFINITY;
        for (int point = 0; point < count; ++point) {
            if (is_settled(point)) offer_edges(point);
        }
        for (int point = 0; point < count; ++point) {
            if (is_settled(point)) look_around(point);
        }
        while (!offers_.empty()) {
            const Offer offer = offers_.top();
            offers_.pop();
            if (!is_settled(offer.point)) consider(offer);
        }
        for (int point = 0; point < count; ++point) {
            if (!is_settled(point)) continue;
            lengths_[point] = std::max(lengths_[point], surface_.distance(point, anchors_[point]));
        }
    }

  private:
    // In triangles. With fewer, points of a sheared grid settle for pins up to a fifth farther.
    static constexpr int kPinSight = 24;
    static constexpr int kLongestTrace = 128;  // in triangles
    // A point may settle for the second nearest of a row of pins. That is no sign of a hole.
    static constexpr double kRivalSlackInEdges = 0.05;

    bool is_settled(int point) const { return anchors_[point] != kNone; }

    // Among obtuse triangles, a point may share no edge with its nearest pin, so pins look further.
    void look_around(int pin) {
        surface_.for_each_triangle_at(pin, [&](int triangle) {
            const Triangle& corners = surface_.corners(triangle);
            const int end = corners[0] == pin ? corners[1] : corners[0];
            const Spoke first{end, triangle, surface_.distance(pin, end)}, next = turned(pin, first);
            look_through({end, next.end, triangle, first.place, next.place}, first.place, next.place, pin,
                         kPinSight);
        });
    }

    // The pin is at the origin, and sees between the directions `right` and `left`.
    void look_through(const Gate& gate, Place right, Place left, int pin, int depth) {
        if (depth == 0 || !is_left_of(right, left) || is_claimed(gate)) return;
        const auto [point, triangle, place] = beyond(gate);
        if (triangle == kNone) return;
        const bool past_right = is_left_of(right, place), before_left = is_left_of(place, left);
        if (past_right && before_left && size_of(place) < lengths_[point]) {
            Offer offer = line_offer(0, point, place, {gate.above, triangle, gate.at_above}, 0, pin);
            offer.traced = true;
            offer_proven(offer);
        }
        if (past_right)
            look_through({gate.below, point, triangle, gate.at_below, place}, right,
                         before_left ? place : left, pin, depth - 1);
        if (before_left)
            look_through({point, gate.above, triangle, place, gate.at_above}, past_right ? place : right,
                         left, pin, depth - 1);
    }

    // Other pins are nearer to the whole of this gate.
    bool is_claimed(const Gate& gate) const {
        const double width = size_of(gate.at_above - gate.at_below);
        return lengths_[gate.below] + lengths_[gate.above] + width <
               size_of(gate.at_below) + size_of(gate.at_above);
    }

    void push(Offer offer) { offer.number = pushed_++, offers_.push(offer); }

    // Until a point settles, its length is that of its best offer that needs no tracing.
    void offer_proven(const Offer& offer) {
        if (!(offer.length < lengths_[offer.point])) return;
        lengths_[offer.point] = offer.length;
        push(offer);
    }

    void consider(Offer offer) {
        const double detour = offer.traced ? 0 : trace(offer);
        if (detour <= 1e-12 * offer.length) return settle(offer);
        offer.length += detour;
        offer.traced = true;
        const Offer by_edge = edge_offer(offer.spoke.end, offer.point, offer.spoke.triangle);
        offer_proven(offer.length < by_edge.length ? offer : by_edge);
    }

    void settle(const Offer& offer) {
        anchors_[offer.point] = offer.anchor;
        lengths_[offer.point] = offer.length;
        offer_lines(offer, offer.spoke);
        offer_lines(offer, mirrored(offer.point, offer.spoke));
        offer_edges(offer.point);
    }

    Spoke mirrored(int hub, const Spoke& spoke) const {
        return {spoke.end, surface_.across(spoke.triangle, hub, spoke.end), std::conj(spoke.place)};
    }

    Spoke turned(int hub, const Spoke& spoke) const {
        const int end = surface_.third_corner(spoke.triangle, hub, spoke.end);
        return {end, surface_.across(spoke.triangle, hub, end),
                surface_.unfold(hub, spoke.end, end, 0, spoke.place)};
    }

    // Turns until it faces away from the source, beyond which a path has to bend at this point.
    void offer_lines(const Offer& taken, Spoke spoke) {
        while (spoke.triangle != kNone) {
            const Spoke next = turned(taken.point, spoke);
            if (next.end == taken.spoke.end || (is_below_axis(next.place) && !is_below_axis(spoke.place)))
                return;
            if (!is_settled(next.end)) {
                const Offer offer =
                    line_offer(taken.radius, next.end, next.place, {taken.point, spoke.triangle, 0},
                               taken.length - taken.radius, taken.anchor);
                if (!(offer.radius > 0 && offer.radius < INFINITY)) return;  // an edge has no length
                if (offer.length < lengths_[next.end]) push(offer);
                offered_by_[next.end] = taken.point;
            }
            spoke = next;
        }
    }

    // To the neighbours that no straight line reached.
    void offer_edges(int point) {
        surface_.for_each_triangle_at(point, [&](int triangle) {
            for (const int end : surface_.corners(triangle)) {
                if (is_settled(end) || offered_by_[end] == point) continue;
                offer_proven(edge_offer(point, end, triangle));
                offered_by_[end] = point;
            }
        });
    }

    Offer edge_offer(int from, int to, int triangle) const {
        const double radius = surface_.distance(from, to);
        return {lengths_[from] + radius, radius, {from, triangle, radius}, to, anchors_[from], true};
    }

    // How much longer the path is than offered: infinite if its line leaves the surface.
    double trace(const Offer& offer) const {
        Spoke spoke = offer.spoke.place.imag() > 0 ? mirrored(offer.point, offer.spoke) : offer.spoke;
        if (!is_below_axis(spoke.place) && spoke.place.real() > 0) return 0;
        for (int step = 0; step < kLongestTrace && spoke.triangle != kNone; ++step) {
            const Spoke next = turned(offer.point, spoke);
            if (!is_below_axis(next.place)) {
                return trace_from({spoke.end, next.end, spoke.triangle, spoke.place, next.place}, offer);
            }
            spoke = next;
        }
        return INFINITY;
    }

    double trace_from(Gate gate, const Offer& offer) const {
        for (int step = 0; step < kLongestTrace && gate.triangle != kNone; ++step) {
            const Place span = gate.at_above - gate.at_below;
            const double share = std::min(-gate.at_below.imag() / span.imag(), 1.0);
            if ((gate.at_below + span * share).real() >= offer.radius * (1 - kStraight)) return 0;
            if (is_settled(gate.above) && (is_settled(gate.below) || share > 1 - kStraight)) {
                const double width = size_of(span);
                const double detour = share * detour_at(gate.above, gate.at_above, width, offer) +
                                      (1 - share) * detour_at(gate.below, gate.at_below, width, offer);
                // Beside another pin's point, a detour may be no fault of this line, so it is traced further.
                const bool own = anchors_[gate.above] == offer.anchor && anchors_[gate.below] == offer.anchor;
                if (detour == 0 || own) return detour;
            }
            gate = next_gate(gate);
        }
        return INFINITY;
    }

    // The far corner of the triangle behind a gate.
    std::tuple<int, int, Place> beyond(const Gate& gate) const {
        const int triangle = surface_.across(gate.triangle, gate.above, gate.below);
        if (triangle == kNone) return {kNone, kNone, 0};
        const int point = surface_.third_corner(triangle, gate.above, gate.below);
        return {point, triangle,
                surface_.unfold(gate.above, gate.below, point, gate.at_above, gate.at_below)};
    }

    Gate next_gate(const Gate& gate) const {
        const auto [point, triangle, place] = beyond(gate);
        if (is_below_axis(place)) return {point, gate.above, triangle, place, gate.at_above};
        return {gate.below, point, triangle, gate.at_below, place};
    }

    // How much further a point beside the line turned out to be than the offer implies.
    double detour_at(int point, Place place, double edge, const Offer& offer) const {
        if (!is_settled(point)) return 0;
        const double implied = offer.length - offer.radius + size_of(offer.radius - place);
        const double slack = anchors_[point] == offer.anchor ? 0 : kRivalSlackInEdges * edge;
        return std::max(lengths_[point] - implied - slack, 0.0);
    }

    const Surface& surface_;
    int* anchors_;
    double* lengths_;
    std::vector<int> offered_by_;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers_;
    size_t pushed_ = 0;
};

}  // namespace

// `anchors` comes with each pin's own index and -1 elsewhere.
extern "C" int treadle_march_from_pins(const Point* points, int count, const Triangle* triangles,
                                       int triangle_count, int* anchors, double* lengths) try {
    const Surface surface(points, count, triangles, triangle_count);
    March(surface, count, anchors, lengths).run();
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
