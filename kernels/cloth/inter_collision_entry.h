// The vertices of the cloths that collide with each other, and the memory for that.
#pragma once

#include "cloth/inter_collision_layout.h"
#include "cloth/local_frame.h"
#include "cloth/self_collision.h"

namespace treadle {

struct InterCollisionEntry {
    const ClothRecord& cloth;
    int vertex, particle;
    ClothOutput last, next;

    TREADLE_INLINE bool takes_part() const {
        return cloth.fabric.vertex_of_particle[particle] == vertex &&
               in_subset(cloth.self_collision_subset, particle);
    }
};

TREADLE_INLINE bool has_jumped(const ClothRecord& cloth, const FrameInput& frame) {
    return !last_output(cloth, frame).status->started || (commands_of(cloth, frame) & kTeleport);
}

TREADLE_INLINE bool may_collide(const Participant& a, const Participant& b) {
    return (a.group & b.mask) && (b.group & a.mask) && !(a.is_surface && b.is_surface);
}

// engine/cloth/launching/colliding.py has the size of its memory. Rows are by entry.
struct InterCollisionScratch {
    Entries entries;
    const FrameInput& frame;
    InterCollisionHeader* header;
    Participant* participants;
    Row* points;   // with their inverse masses
    Row* ends;     // likewise; negative for an entry that takes no part
    Row* travels;  // from the end of the frame back to its start
    Row* shifts;   // so far. Their w is 1 once they have been pushed
    PushSum* sums;
    int* candidates;  // the entries that may meet another cloth
    int* table;

    TREADLE_INLINE InterCollisionScratch(const Entries& entries, const FrameInput& frame, Row* memory)
        : entries(entries), frame(frame), header(reinterpret_cast<InterCollisionHeader*>(memory)) {
        participants = reinterpret_cast<Participant*>(header + 1);
        points = reinterpret_cast<Row*>(participants + entries.cloth_count);
        ends = points + entries.count, travels = ends + entries.count, shifts = travels + entries.count;
        sums = reinterpret_cast<PushSum*>(shifts + entries.count);
        candidates = reinterpret_cast<int*>(sums + entries.count), table = candidates + entries.count;
    }

    TREADLE_INLINE int owner_of(unsigned entry) const { return entries.owners[entry / kEntriesPerRun]; }
    TREADLE_INLINE Participant& participant_of(int entry) const { return participants[owner_of(entry)]; }
    TREADLE_INLINE const ClothRecord& cloth_of(int entry) const { return *entries.cloths[owner_of(entry)]; }

    TREADLE_INLINE InterCollisionEntry entry_at(int entry) const {
        const ClothRecord& cloth = cloth_of(entry);
        const int vertex = entry - participant_of(entry).first;
        return {cloth, vertex, cloth.fabric.particle_of_vertex[vertex], last_output(cloth, frame),
                next_output(cloth, frame)};
    }

    // Near the first cloth's origin, for precision.
    TREADLE_INLINE Vec3<float> seen(const ClothOutput& output, Vec3<float> point) const {
        return seen_from(entries.cloths[0]->settings.pose, output.status->to.pose, point);
    }

    TREADLE_INLINE Vec3<float> position_in(const ClothOutput& output, int vertex) const {
        return seen(output, output.positions[vertex]);
    }
};

// The search among the first `count` candidates, for pairs of different cloths.
template <class Team>
class CandidateSearch {
  public:
    TREADLE_INLINE CandidateSearch(Team& team, const InterCollisionScratch& scratch, int count,
                                   float distance)
        : scratch_(scratch),
          distance_(distance),
          neighbours_(team, scratch.points, SpatialHash(scratch.table, count, distance)) {}

    TREADLE_INLINE bool is_shared() const { return neighbours_.is_shared(); }

    template <class TakesPart>
    TREADLE_INLINE void fill(TakesPart takes_part, int turn) {
        neighbours_.fill(
            [list = scratch_.candidates](int item) { return list[item]; }, takes_part,
            [&](int entry) { return crowd_size(distance_, scratch_.cloth_of(entry).fabric.spacing); }, turn);
    }

    template <class Visit>
    TREADLE_INLINE void for_each_pair(Visit visit) const {
        const auto own_cloth = [&](int entry) {
            const Participant& own = scratch_.participant_of(entry);
            return Ignored{own.first, own.vertices};
        };
        neighbours_.for_each_pair(own_cloth, visit);
    }

  private:
    const InterCollisionScratch& scratch_;
    float distance_;
    Neighbours<Team> neighbours_;
};

}  // namespace treadle
