// The host's tree for queries. It is refitted as bodies move, and sorted again once that has been paid for.
#pragma once

#include <algorithm>
#include <numeric>

#include "core/cpu/pack.h"
#include "core/cpu/team.h"
#include "rigid/cpu/host_layout.h"
#include "rigid/queries.h"

namespace treadle {

struct SlotRun {
    int first, stop;
};

class HostBodies {
  public:
    explicit HostBodies(QueryTree& tree) : tree_(tree), boxes_{tree.boxes, tree.slots} {}

    void follow(const TreeUpdate& update, const SlotRun* runs) {
        if (!tree_.is_sorted) start();
        long long edited = 0;
        for (int run = 0; run < update.runs; ++run) edited += runs[run].stop - runs[run].first;
        const bool fits_all = update.positions || edited * kSlotsPerPath > tree_.slots;
        for (int run = 0; run < update.runs; ++run) {
            for (int slot = runs[run].first; slot < runs[run].stop; ++slot) {
                take_record(update, slot);
                if (!fits_all) fit_path(tree_.leaves[slot].item);
            }
        }
        const bool has_moved = update.positions && take_frame(update);
        if (!tree_.is_sorted) return sort();
        if (has_moved || (fits_all && edited)) fit();
    }

    template <class Test, class Visit>
    TREADLE_INLINE void walk(Test test, Filter filter, Visit visit) {
        if (tree_.has_moved && tree_.tests > kTestsPerSort * tree_.slots) sort();
        long long tests = 0;
        const auto meet = [&](int item) {
            const QueryLeaf& leaf = tree_.leaves[tree_.order[item]];
            if (!filter.passes(leaf.id, leaf.group, leaf.is_sensor) ||
                (leaf.radius > 0.0f && !test(tight_box(leaf))))
                return;
            BodyRecord record;  // the body's own points at its device's copy of the shape
            record.shape = leaf.shape, record.id = leaf.id;
            visit(Body{record, leaf.position, leaf.rotation, {}, {}});
        };
        boxes_.walk([&](const Box& box) { return ++tests, test(box); }, meet);
        tree_.tests += tests;
    }

  private:
    static constexpr int kSlotBits = 64 - kKeyBits;
    static constexpr int kSlotsPerPath = 32;  // fitting one item's branches takes as long as fitting so many
    // For each slot. Sorting then takes a small share of the queries' time, however bodies move.
    static constexpr long long kTestsPerSort = 64;

    static Box tight_box(const QueryLeaf& leaf) {
        return leaf.shape ? query_box(*leaf.shape, leaf.position, leaf.rotation) : Box{};
    }

    // A body that may move has the box of a ball, which takes a tenth of the time to follow.
    static float radius_of(const BodyRecord& record, const ShapeRecord* shape) {
        if (!shape || shape->kind == kPlane || record.kind == kStatic) return 0.0f;
        return 1.01f * (length(shape->centre) + shape->outer);
    }

    static TREADLE_INLINE Box box_of(const QueryLeaf& leaf) {
        if (leaf.radius == 0.0f) return tight_box(leaf);
        const float far = largest(greatest(leaf.position, leaf.position * -1.0f));
        return Box{leaf.position, leaf.position}.grown(leaf.radius + 2e-6f * far);
    }

    static void take_placing(QueryLeaf& leaf, const BodyRecord& record, long long frame) {
        if (record.position_at >= frame) leaf.position = record.position;
        if (record.rotation_at >= frame) leaf.rotation = record.rotation;
    }

    void start() {
        for (int slot = 0; slot < tree_.slots; ++slot) tree_.leaves[slot].item = slot;
    }

    TREADLE_INLINE void store(const QueryLeaf& leaf) {
        store_box(tree_.boxes, leaf.item, box_of(leaf)), tree_.has_moved = 1;
    }

    void take_record(const TreeUpdate& update, int slot) {
        const BodyRecord& record = update.records[slot];
        QueryLeaf& leaf = tree_.leaves[slot];
        leaf.shape = is_present(record) ? update.shapes[slot] : nullptr;
        leaf.radius = radius_of(record, leaf.shape);
        leaf.id = record.id, leaf.group = record.collision_group, leaf.is_sensor = record.sensor;
        leaf.placed_at = std::max(record.position_at, record.rotation_at);
        take_placing(leaf, record, update.frame);
        store(leaf);
    }

    // Returns whether any body has moved.
    bool take_frame(const TreeUpdate& update) {
        bool has_moved = false;
        for (int slot = 0; slot < update.finished_slots; ++slot) {
            QueryLeaf& leaf = tree_.leaves[slot];
            if (!memcmp(&leaf.position, update.positions + slot, sizeof leaf.position) &&
                !memcmp(&leaf.rotation, update.rotations + slot, sizeof leaf.rotation))
                continue;
            leaf.position = update.positions[slot], leaf.rotation = update.rotations[slot];
            if (leaf.placed_at >= update.frame) take_placing(leaf, update.records[slot], update.frame);
            store(leaf), has_moved = true;
        }
        return has_moved;
    }

    void fit_path(int node) {
        for (int level = 0, below = 0; boxes_.size_of(level) > kBranches; below += boxes_.size_of(level++)) {
            Box box;
            node /= kBranches;
            for (int child = 0; child < kBranches; ++child)
                box.add(load_box(tree_.boxes, below + node * kBranches + child));
            store_box(tree_.boxes, below + boxes_.size_of(level) + node, box);
        }
    }

    void fit() {
        ThreadTeam<SingleLane> alone(nullptr, 0, 1);
        boxes_.fit(alone);
    }

    // Sorts by the keys' bits above the slots, which are in order. Returns the half of the memory with them.
    const Bits* sort_keys() {
        constexpr int kDigitBits = 8, kDigits = 1 << kDigitBits;
        Bits *from = tree_.keys, *to = from + tree_.slots;
        for (int shift = kSlotBits; shift < 64; shift += kDigitBits, std::swap(from, to)) {
            int places[kDigits] = {};
            for (int index = 0; index < tree_.slots; ++index) ++places[from[index] >> shift & (kDigits - 1)];
            std::exclusive_scan(places, places + kDigits, places, 0);
            for (int index = 0; index < tree_.slots; ++index)
                to[places[from[index] >> shift & (kDigits - 1)]++] = from[index];
        }
        return from;
    }

    void sort() {
        for (int slot = 0; slot < tree_.slots; ++slot)
            tree_.keys[slot] = sort_key(box_of(tree_.leaves[slot])) << kSlotBits | slot;
        const Bits* keys = sort_keys();
        for (int item = 0; item < tree_.slots; ++item) {
            const int slot = tree_.order[item] = keys[item] & ((1 << kSlotBits) - 1);
            tree_.leaves[slot].item = item;
        }
        for (int slot = 0; slot < tree_.slots; ++slot) store(tree_.leaves[slot]);
        fit();
        tree_.tests = 0, tree_.is_sorted = 1, tree_.has_moved = 0;
    }

    QueryTree& tree_;
    const BoxTree boxes_;
};

}  // namespace treadle
