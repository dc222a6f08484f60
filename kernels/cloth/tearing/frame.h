// Before each frame, tears and cuts a cloth as the last one left it, and makes the record that the frame
// runs. So no other kernel knows of tearing.
#pragma once

#include "cloth/tearing/blades.h"
#include "cloth/tearing/cracks.h"
#include "cloth/tearing/shots.h"
#include "cloth/tearing/splitting.h"
#include "cloth/tearing/strength.h"
#include "cloth/tearing/tables.h"

namespace treadle {

// Every thread decides the same, from what no thread is writing.
template <class Team>
class TearingFrame {
  public:
    TREADLE_INLINE TearingFrame(const Team& team, const TearRecord& record, const FrameInput& frame)
        : team_(team),
          record_(record),
          given_(*record.given),
          frame_(frame),
          notes_(*record.notes),
          status_(*last_output(given_, frame).status),
          commands_(commands_of(given_, frame)),
          blade_count_(record.blade_frame == frame.number ? record.blade_count : 0),
          mesh_{record,
                given_,
                record.whole,
                record.tables,
                notes_,
                record.topologies[~frame.number & 1],
                last_output(given_, frame),
                status_.started || (commands_ & kPositionsPlaced)} {}

    TREADLE_INLINE void run() const {
        int first_blade = 0;  // after the last that mends
        for (int index = 0; index < blade_count_; ++index) {
            if (is_for_it(index) && record_.blades[index].mends) first_blade = index + 1;
        }
        const TearStatus before = carry_topology_on(first_blade > 0);
        if (commands_ & kPositionsPlaced) complete(mesh_.last.positions);
        if (commands_ & kVelocitiesPlaced) complete(mesh_.last.velocities);
        const bool has_gas = given_.gas.rows && !before.is_torn;
        const Strength strength(given_, before.frequency, has_gas);
        const bool was_running =
            status_.started && !status_.asleep && !status_.failed && status_.fade == 0.0f;
        const bool can_tear = given_.settings.tear_strain > 0.0f && given_.settings.enabled &&
                              !(commands_ & (kPositionsPlaced | kSleep));
        if (was_running && can_tear) measure_links(team_, mesh_, static_cast<float>(frame_.dt));
        const Cracks cracks(mesh_, strength.limit());
        if (notes_.most_strain > kRunning * strength.limit()) cracks.tear_overloaded(team_);
        if (can_tear && frame_.body_count && status_.started && !(commands_ & kTeleport))
            take_shots(team_, mesh_, status_, frame_);
        for (int index = first_blade; index < blade_count_; ++index) {
            if (is_for_it(index))
                cut_along(team_, mesh_, record_.blades[index],
                          status_.started ? status_.to.pose : given_.settings.pose);
        }
        team_.sync();
        const Bits first_torn = notes_.first_torn;
        if (first_torn) {
            team_.sync();
            if (has_gas && team_.leads()) cracks.burst_from(static_cast<int>(~first_torn));
            team_.sync();
            split_fans(team_, mesh_);
            build_tables(team_, mesh_);
        }
        write_record(strength, has_gas, first_torn != 0);
    }

  private:
    TREADLE_INLINE bool is_for_it(int blade) const {
        return record_.blades[blade].first_cloth <= record_.place &&
               record_.place < record_.blades[blade].end_cloth;
    }

    // Into this frame's output, with tables to match. Two sides of one version are the same.
    TREADLE_INLINE TearStatus carry_topology_on(bool mends) const {
        const Topology last = record_.topologies[frame_.number & 1];
        TearStatus status = *last.status;
        const bool is_whole = !status_.started || (mends && status.is_torn);
        if (is_whole)
            status = {status_.started ? status.version + 1 : 0, given_.fabric.vertex_count,
                      given_.fabric.particle_count};
        status.first_new = status.vertex_count;
        if (mends) status.frequency = 0.0f;
        const TearStatus held = *mesh_.now.status;
        const bool is_built = notes_.is_built && notes_.version == status.version && !is_whole;
        if (is_whole || held.version != status.version || held.vertex_count != status.vertex_count)
            copy_topology(last, status.vertex_count, is_whole);
        team_.sync();
        if (team_.leads()) {
            *mesh_.now.status = status;
            for (Bits& worst : notes_.worst) worst = 0;
            for (Bits& shot : notes_.shots) shot = 0;
            notes_.first_torn = notes_.fitted = 0, notes_.most_strain = 0.0f, notes_.pin_spread = 1.0f;
        }
        team_.sync();
        if (!is_built) build_tables(team_, mesh_);
        return status;
    }

    // Rows that are not in use are zero, so that equal states have equal bytes.
    TREADLE_INLINE void copy_topology(const Topology& last, int vertex_count, bool is_whole) const {
        const Topology& now = mesh_.now;
        const ClothOutput next = next_output(given_, frame_);
        const int whole_count = given_.fabric.vertex_count;
        team_.for_each(record_.whole.corner_count, [&](int corner) {
            now.vertices[corner] = is_whole ? record_.whole.vertices[corner] : last.vertices[corner];
            now.torn[corner] = is_whole ? 0 : last.torn[corner];
        });
        team_.for_each(record_.capacity - whole_count, [&](int index) {
            const int vertex = whole_count + index;
            now.added[index] = vertex < vertex_count ? last.added[index] : AddedVertex{};
            if (vertex >= vertex_count) next.positions[vertex] = next.velocities[vertex] = {};
        });
    }

    // The host fills up what the user has placed with NaN. Such a vertex goes with the one that it came from.
    TREADLE_INLINE void complete(Vec3<float>* rows) const {
        const int whole_count = given_.fabric.vertex_count, count = mesh_.now.status->vertex_count;
        int given = whole_count;
        for (int end = count; given < end;) {
            const int middle = (given + end) / 2;
            (bits_of(rows[middle].x) & 0x7fffffff) > 0x7f800000 ? end = middle : given = middle + 1;
        }
        team_.sync();
        team_.for_each(record_.capacity - given, [&](int index) {
            const int vertex = given + index;
            rows[vertex] = vertex < count ? rows[ancestor_below(given, vertex, mesh_.now.added, whole_count)]
                                          : Vec3<float>{};
        });
        team_.sync();
    }

    // A list by particle has room for all. Those past its end go with the ones that they came from.
    TREADLE_INLINE void complete(const Track& track) const {
        if (!track.rows) return;
        const TornTables& tables = record_.tables;
        team_.for_each(mesh_.particle_count() - track.rows, [&](int index) {
            int from = track.rows + index;
            while (from >= track.rows) {
                const int vertex = tables.vertex_of_particle[from] - given_.fabric.vertex_count;
                from = tables.particle_of_vertex[mesh_.now.added[vertex].parent];
            }
            track.starts[track.rows + index] = track.starts[from];
            track.targets[track.rows + index] = track.targets[from];
        });
    }

    TREADLE_INLINE void write_record(const Strength& strength, bool had_gas, bool has_torn) const {
        complete(given_.motion_constraints), complete(given_.separation_constraints);
        complete(given_.accelerations), complete(given_.self_collision_subset), complete(given_.attachments);
        ClothRecord& cloth = *record_.cloth;
        team_.for_each(sizeof cloth / sizeof(int), [&](int word) {
            memcpy(reinterpret_cast<int*>(&cloth) + word, reinterpret_cast<const int*>(&given_) + word,
                   sizeof(int));
        });
        team_.sync();
        if (!team_.leads()) return;
        notes_.is_built = 1, notes_.version = mesh_.now.status->version;
        point_at_tables(cloth);
        mesh_.now.status->frequency = strength.brace(cloth.settings, notes_, static_cast<float>(frame_.dt));
        if (has_torn) cloth.commands = commands_ | kWake, cloth.command_frame = frame_.number;
        if (!had_gas) cloth.gas = {};
        if (had_gas && has_torn) cloth.gas.blast = blast();
    }

    // Over one frame, it gives the skin the energy that the gas had.
    TREADLE_INLINE float blast() const {
        const ClothSettings& settings = given_.settings;
        const float extent = settings.extent * settings.rest_scale;
        return settings.pressure / static_cast<float>(frame_.dt) *
               square_root(given_.gas.rest_volume * extent * areal_density_of(given_) /
                           (kAmbientPressure + settings.pressure));
    }

    TREADLE_INLINE void point_at_tables(ClothRecord& cloth) const {
        const TornTables& own = record_.tables;
        FabricRecord& fabric = cloth.fabric;
        fabric = {own.links,
                  own.rest_lengths,
                  own.short_links,
                  own.link_stiffness,
                  own.colour_starts,
                  own.particle_of_vertex,
                  own.vertex_of_particle,
                  mesh_.particle_count(),
                  mesh_.now.status->vertex_count,
                  {},
                  given_.fabric.spacing};
        for (int kind = 0; kind <= kConstraintKinds; ++kind)
            fabric.first_colours[kind] = notes_.first_colours[kind];
        cloth.pins = {own.rest, own.anchors, own.tether_lengths, own.target_rows};
        cloth.faces = {own.triangles, own.corner_starts, own.corners, nullptr,
                       nullptr,       nullptr,           0,           mesh_.triangle_count()};
        cloth.hinges.hinges = own.hinges;
        cloth.elements = {own.elements, own.masses,           own.force_starts,
                          own.forces,   given_.elements.rows, given_.elements.count};
        if (given_.clusters.count)
            cloth.clusters = {own.shapes, own.neighbours, notes_.cluster_count, given_.clusters.outward};
        if (given_.skin.bones) cloth.skin.bones = own.bones, cloth.skin.weights = own.weights;
        if (given_.skin.travel) cloth.skin.travel = own.travel;
        if (given_.skin.backstops) cloth.skin.backstops = own.backstops;
    }

    const Team& team_;
    const TearRecord& record_;
    const ClothRecord& given_;
    const FrameInput& frame_;
    TearingNotes& notes_;
    const ClothStatus& status_;  // the last frame's
    const int commands_, blade_count_;
    const TornMesh mesh_;
};

}  // namespace treadle
