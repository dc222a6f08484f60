// The start of a frame and collision detection on the CPU.
#include <algorithm>
#include <numeric>

#include "core/cpu/pack.h"
#include "core/cpu/team.h"
#include "rigid/loading.h"
#include "rigid/merging.h"
#include "rigid/timing.h"

using namespace treadle;

namespace treadle {
void drive_bodies(const RigidStep& step, int member);  // in drivers.cpp. The caller adds a barrier
}

namespace {

using Team = ThreadTeam<SingleLane>;

// With the slot below each key, equal keys keep their order, as they do in the GPU's radix sort.
void sort_slots(const Scene& scene) {
    constexpr int kSlotBits = 64 - kKeyBits;
    for (int slot = 0; slot < scene.slots; ++slot) scene.keys[slot] = scene.keys[slot] << kSlotBits | slot;
    std::sort(scene.keys, scene.keys + scene.slots);
    for (int item = 0; item < scene.slots; ++item)
        scene.order[item] = scene.keys[item] & ((1 << kSlotBits) - 1);
}

void build_tree(Team& team, const Scene& scene) {
    team.sync();
    if (team.leads()) sort_slots(scene);
    team.sync();
    team.for_each_single(scene.slots, [&](int item) { place_in_tree(scene, item, scene.order[item]); });
    team.sync();
    tree_of(scene).fit(team);
}

// The boxes of a branch's bodies that seek pairs, one to a lane.
class BranchBoxes {
  public:
    BranchBoxes(const Scene& scene, int first) {
        for (int lane = 0; lane < kBranches; ++lane) {
            const Box box =
                seeks_pairs(scene, scene.order[first + lane]) ? load_box(scene.tree, first + lane) : Box{};
            around.add(box);
            low_[0][lane] = box.low.x, low_[1][lane] = box.low.y, low_[2][lane] = box.low.z;
            high_[0][lane] = box.high.x, high_[1][lane] = box.high.y, high_[2][lane] = box.high.z;
        }
    }

    // A bit for each that meets `box`.
    unsigned meeting(const Box& box) const {
        Mask bits{};
        for (int first = 0; first < kBranches; first += kPackWidth) {
            Mask meet;
            for (int lane = 0; lane < kPackWidth; ++lane) meet[lane] = 1 << (first + lane);
            for (int axis = 0; axis < 3; ++axis) {
                meet &= (PackedLanes::load(low_[axis] + first).lanes <= pick(box.high, axis)) &
                        (PackedLanes::load(high_[axis] + first).lanes >= pick(box.low, axis));
            }
            bits |= meet;
        }
        unsigned all = 0;
        for (int lane = 0; lane < kPackWidth; ++lane) all |= bits[lane];
        return all;
    }

    Box around;

  private:
    float low_[3][kBranches], high_[3][kBranches];
};

// The items of one branch share a walk of the tree. Each meets the others in the same order as in
// count_pairs.
void count_pairs_of_branch(const RigidStep& step, int branch) {
    const Scene& scene = step.scene;
    const int first = branch * kBranches, *slots = scene.order + first;
    const BranchBoxes boxes(scene, first);
    int counts[kBranches] = {};
    tree_of(scene).walk_meeting(boxes.around, [&](int item) {
        for (unsigned lanes = boxes.meeting(load_box(scene.tree, item)); lanes; lanes &= lanes - 1) {
            const int lane = lowest_bit(lanes), a = slots[lane];
            visit_pairs_with<LoneGroup>(step, a, load_box(scene.tree, first + lane), scene.order[item],
                                        [&](NotedPair pair) { note_pair(step, a, counts[lane], pair); });
        }
    });
    for (int lane = 0; lane < kBranches; ++lane) store_count(step, first + lane, slots[lane], counts[lane]);
}

void find_pairs(Team& team, const RigidStep& step) {
    team.for_each_single(step.scene.slots / kBranches,
                         [&](int branch) { count_pairs_of_branch(step, branch); });
    team.sync();
    unsigned* counts = reinterpret_cast<unsigned*>(step.pair_counts);
    if (team.leads()) std::exclusive_scan(counts, counts + step.scene.slots + 1, counts, 0u);
    team.sync();
    team.for_each_single(step.scene.slots, [&](int item) { list_pairs<LoneGroup>(step, item); });
    team.sync();
}

}  // namespace

extern "C" void treadle_load_bodies(const void* arguments, int, int) {
    Team alone(nullptr, 0, 1);
    load_frame(alone, *static_cast<const RigidStep*>(arguments));
}

extern "C" void treadle_collide_bodies(const void* arguments, int member, int) {
    const RigidStep step = *static_cast<const RigidStep*>(arguments);
    Team team(&step.counters->arrivals, member, step.members);
    team.for_each_single(step.scene.slots, [&](int slot) { bound_for_step(step, slot); });
    build_tree(team, step.scene);
    if (step.loads) {
        Lap lap(step.controller_slots ? RigidStage::kControllers : RigidStage::kVehicles);
        drive_bodies(step, member), team.sync();
    }
    find_pairs(team, step);
    if (!has_room(step)) return;
    Lap lap(RigidStage::kNarrowPhase);
    team.for_each_single(pair_count(step), [&](int index) { collide_pair<LoneSearch, true>(step, index); });
    team.sync();
    team.for_each_single(step.scene.slots, [&](int slot) { join_ground<LoneGroup>(step, slot); });
}
