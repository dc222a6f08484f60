// Finds a round's pairs. Each point keeps its few nearest faces, and each stretch of a strand its nearest
// edges.
#pragma once

#include "coupling/meeting/sides.h"

namespace treadle {

constexpr int kMostCandidates = 4;
constexpr int kMostStretches = 16;  // of one segment

struct Candidate {
    int nodes[4];
    float distance;
    bool is_behind;  // one is behind the other's surface, and that is a solid's
};

// The nearest, in order.
struct Candidates {
    Candidate best[kMostCandidates];
    int count, room;

    TREADLE_INLINE void offer(const Candidate& candidate) {
        if (count == room && !(candidate.distance < best[room - 1].distance)) return;
        int place = count < room ? count++ : room - 1;
        for (; place > 0 && candidate.distance < best[place - 1].distance; --place)
            best[place] = best[place - 1];
        best[place] = candidate;
    }
};

template <class Team>
class PairSearch {
  public:
    // A `thrifty` one keeps a single pair for each point and segment, for which there is always room.
    TREADLE_INLINE PairSearch(const Meeting& all, Round round, bool is_thrifty)
        : all_(all), round_(round), is_thrifty_(is_thrifty) {}

    TREADLE_INLINE void fit_tree(Team& team) const {
        const BoxTree tree = faces();
        team.for_each_single(tree.size_of(0), [&](int index) {
            const int owner = index < all_.face_count ? all_.face_pieces[index] : -1;
            if (owner < 0 || !all_.pieces[owner].is_near) return tree.store(index, Box{}, 0.0f);
            const PieceFace face = face_at(all_, index, owner);
            add_facing(face, owner);
            Box box = path_of(face.a);
            box.add(path_of(face.b)), box.add(path_of(face.c));
            tree.store(index, box.grown(margin_of(all_.pieces[owner])),
                       static_cast<float>(all_.plans[owner].mesh.kind));
        });
        team.sync();
        tree.fit(team);
    }

    TREADLE_INLINE void search_from(int node) const {
        const int owner = all_.nodes[node].piece;
        const PiecePlan& plan = all_.plans[owner];
        const int point = node - plan.first_node;
        if (plan.mesh.kind == kSolid && point < plan.mesh.first_rider) return;
        const int* links = plan.mesh.link_starts + point;
        if (plan.mesh.kind == kSheet && links[0] == links[1]) return;  // no face has it
        search_point(node, owner);
        if (plan.mesh.kind == kStrand && all_.nodes[node].length > 0.0f)
            search_segment(node, node + 1, owner);
    }

  private:
    TREADLE_INLINE BoxTree faces() const { return {all_.face_boxes, all_.face_count}; }

    TREADLE_INLINE void add_facing(PieceFace face, int owner) const {
        constexpr float kMost = 0x1p24f;
        Piece& piece = all_.pieces[owner];
        if (all_.plans[owner].mesh.kind != kSolid && piece.drag + piece.lift == 0.0f) return;
        const bool is_canopy = piece.drag > 0.0f && piece.is_tied && !piece.support && round_.start == 0.0f;
        const Vec3<float> area = cross(all_.offset(face.a, face.b), all_.offset(face.a, face.c)) *
                                 (kFacingSteps / (6.0f * piece.spacing * piece.spacing));
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const int steps = static_cast<int>(clamp(pick(area, axis), -kMost, kMost));
            add_atomically(all_.changes[face.a].facing[axis], steps);
            add_atomically(all_.changes[face.b].facing[axis], steps);
            add_atomically(all_.changes[face.c].facing[axis], steps);
            if (is_canopy) add_atomically(piece.facing[axis], 3LL * steps);
        }
    }

    TREADLE_INLINE Box path_of(int node) const {
        const Vec3<float> from = all_.position_of(node), to = from + all_.course(node, round_);
        return {least(from, to), greatest(from, to)};
    }

    // Calls visit(face) for those of other pieces that `box` meets.
    template <class Visit>
    TREADLE_INLINE void walk(const Box& box, int owner, float sought, Visit visit) const {
        const Piece& own = all_.pieces[owner];
        const auto meet = [&](int index) {
            const int other = all_.face_pieces[index];
            if (!may_touch(all_, owner, other) || !(is_movable(own) || is_movable(all_.pieces[other])))
                return;
            const PieceFace face = face_at(all_, index, other);
            // Of two strands, the earlier one finds their pairs.
            if (face.b != face.c || (owner < other && all_.nodes[face.a].length > 0.0f)) visit(face);
        };
        faces().walk_meeting(box.grown(margin_of(own)), meet, sought);
    }

    TREADLE_INLINE Candidates no_candidates() const {
        Candidates found;
        found.count = 0, found.room = is_thrifty_ ? 1 : kMostCandidates;
        return found;
    }

    TREADLE_INLINE void search_point(int node, int owner) const {
        Candidates found = no_candidates();
        walk(path_of(node), owner, maximum<float>(sought_by(all_, owner), kSheet), [&](PieceFace face) {
            consider(found, {{node, face.a, face.b, face.c}}, kPointAndFace, 0.0f, 2.0f);
        });
        if (!(found.count && found.best[0].is_behind && is_on_far_side(all_, found.best[0].nodes)))
            add_all(found, kPointAndFace);
    }

    TREADLE_INLINE void search_segment(int a, int b, int owner) const {
        const float wanted = length(all_.offset(a, b)) * all_.pieces[owner].coarseness;
        const int stretches = is_thrifty_ ? 1 : static_cast<int>(clamp(wanted, 1.0f, float(kMostStretches)));
        const Box first = path_of(a), second = path_of(b);
        const auto box_at = [&](float share) {
            return Box{lerp(first.low, second.low, share), lerp(first.high, second.high, share)};
        };
        TREADLE_ROLLED
        for (int stretch = 0; stretch < stretches; ++stretch) {
            const float from = float(stretch) / stretches, to = float(stretch + 1) / stretches;
            Box box = box_at(from);
            box.add(box_at(to));
            Candidates found = no_candidates();
            walk(box, owner, sought_by(all_, owner), [&](PieceFace face) {
                const int corners[4] = {face.a, face.b, face.c, face.a};
                TREADLE_ROLLED
                for (int side = 0; side < 3; ++side) {
                    if (face.sides >> side & 1)
                        consider(found, {{a, b, corners[side], corners[side + 1]}}, kTwoEdges, from,
                                 stretch + 1 < stretches ? to : 2.0f);
                }
            });
            add_all(found, kTwoEdges);
        }
    }

    // Contact would push apart what a tie holds together, or two segments that are both held.
    TREADLE_INLINE bool is_beside_tie(const int* nodes, int a, int b) const {
        const auto is_held = [&](int first) {
            const MeetingNode &one = all_.nodes[nodes[first]], &other = all_.nodes[nodes[first + 1]];
            return one.holder || other.holder;
        };
        if (all_.plans[b].mesh.kind == kStrand && is_held(0) && is_held(2)) return true;
        for (int which = 0; which < 4; ++which) {
            const MeetingNode& node = all_.nodes[nodes[which]];
            if (all_.plans[node.piece].mesh.kind == kStrand &&
                node.partner == Bits(node.piece == a ? b : a) + 1)
                return true;
        }
        return false;
    }

    // A segment only takes what is nearest to it between `from` and `to`.
    TREADLE_INLINE void consider(Candidates& found, Candidate candidate, MeetingPairKind kind, float from,
                                 float to) const {
        constexpr float kHaste = 1.5f;
        const int* nodes = candidate.nodes;
        const Nearest nearest = nearest_of(all_, nodes, kind);
        if (kind == kTwoEdges && !(nearest.weights[1] >= from && nearest.weights[1] < to)) return;
        const int a = all_.nodes[nodes[0]].piece, b = all_.nodes[nodes[3]].piece;
        candidate.distance = length(nearest.between);
        const Vec3<float> closing =
            mixed(nodes, nearest.weights, [&](int node) { return all_.course(node, round_); });
        if (!(candidate.distance <
              margin_of(all_.pieces[a]) + margin_of(all_.pieces[b]) + kHaste * length(closing)) ||
            is_beside_tie(nodes, a, b))
            return;
        candidate.is_behind = is_behind(all_, nodes, nearest, a, b);
        found.offer(candidate);
        const float reach = kHaste * (thickness_between(all_.pieces[a], all_.pieces[b]) + length(closing));
        if (candidate.is_behind || candidate.distance < reach) set_bits_atomically(all_.counts->is_due, 1);
    }

    // A point that is behind its nearest face is inside that solid. Other faces that it is behind are the far
    // side.
    TREADLE_INLINE void add_all(const Candidates& found, MeetingPairKind kind) const {
        TREADLE_ROLLED
        for (int place = 0; place < found.count; ++place) {
            const Candidate& own = found.best[place];
            if (own.is_behind ? place > 0 || kind == kTwoEdges : found.best[0].is_behind) continue;
            MeetingPair pair{{own.nodes[0], own.nodes[1], own.nodes[2], own.nodes[3]}};
            Piece &a = all_.pieces[all_.nodes[own.nodes[0]].piece],
                  &b = all_.pieces[all_.nodes[own.nodes[3]].piece];
            const Nearest nearest = nearest_of(all_, own.nodes, kind);
            take_weights(all_, pair, nearest);
            pair.kind = kind, pair.grip = pair.measured;
            pair.normal = unit_or_zero(nearest.between) * (own.is_behind ? -1.0f : 1.0f);
            if (own.distance == 0.0f) pair.normal = parting_of(all_, own.nodes, kind);
            pair.thickness = thickness_between(a, b), pair.friction = square_root(a.friction * b.friction);
            const float overlap = maximum(pair.thickness - dot(pair.normal, nearest.between), 0.0f);
            pair.pressed = minimum(overlap, kSoftness * pair.thickness), pair.slack = overlap - pair.pressed;
            pair.recovery = recovery_of(pair.slack, pair.thickness, all_.frame.dt);
            pair.gains = {hysteresis(all_, own.nodes[0], own.nodes[3], pair.normal * -1.0f, round_),
                          hysteresis(all_, own.nodes[3], own.nodes[0], pair.normal, round_)};
            set_bits_atomically(a.is_active, 1), set_bits_atomically(b.is_active, 1);
            if (const int slot = add_atomically(all_.counts->pairs, 1); slot < all_.pair_room)
                all_.pairs[slot] = pair;
        }
    }

    const Meeting& all_;
    const Round round_;
    const bool is_thrifty_;
};

template <class Team>
TREADLE_INLINE void find_pairs(Team& team, const Meeting& all, Round round) {
    if (all.face_count) PairSearch<Team>(all, round, false).fit_tree(team);
    TREADLE_ROLLED
    for (int is_thrifty = 0; is_thrifty < 2; ++is_thrifty) {
        const PairSearch<Team> search(all, round, is_thrifty);
        team.sync();
        if (team.leads()) all.counts->pairs = 0;
        team.sync();
        team.for_each_single(all.face_count ? all.counts->near_nodes : 0,
                             [&](int place) { search.search_from(all.near_nodes[place]); });
        team.sync();
        if (all.counts->pairs <= all.pair_room) break;
    }
}

}  // namespace treadle
