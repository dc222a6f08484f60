// Counting pairs on the CPU, where the items of one branch share a walk of the tree.
#pragma once

#include "core/cpu/pack.h"
#include "rigid/broad.h"

namespace treadle {
namespace {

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

// Each item meets the others in the same order as in count_pairs.
void count_pairs_of_branch(const RigidStep& step, int branch) {
    const Scene& scene = step.scene;
    const int first = branch * kBranches, *slots = scene.order + first;
    const BranchBoxes boxes(scene, first);
    int counts[kBranches] = {};
    tree_of(scene).walk_meeting(boxes.around, [&](int item) {
        for (unsigned lanes = boxes.meeting(load_box(scene.tree, item)); lanes; lanes &= lanes - 1) {
            const int lane = lowest_bit(lanes), a = slots[lane];
            visit_pairs_with(step, a, load_box(scene.tree, first + lane), scene.order[item],
                             [&](int b, int triangle) { note_pair(step, a, counts[lane], {b, triangle}); });
        }
    });
    for (int lane = 0; lane < kBranches; ++lane) store_count(step, first + lane, slots[lane], counts[lane]);
}

}  // namespace
}  // namespace treadle
