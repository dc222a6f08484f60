// The start of a frame, collision detection and queries on the CPU.
#include <algorithm>
#include <numeric>

#include "core/cpu/team.h"
#include "rigid/cpu/pairs.h"
#include "rigid/merging.h"
#include "rigid/queries.h"
#include "rigid/seams.h"

using namespace treadle;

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
    team.for_each_single(scene.slots, [&](int item) { place_in_tree(scene, item); });
    team.sync();
    tree_of(scene).fit(team);
}

void find_pairs(Team& team, const RigidStep& step) {
    team.for_each_single(step.scene.slots / kBranches,
                         [&](int branch) { count_pairs_of_branch(step, branch); });
    team.sync();
    unsigned* counts = reinterpret_cast<unsigned*>(step.pair_counts);
    if (team.leads()) std::exclusive_scan(counts, counts + step.scene.slots + 1, counts, 0u);
    team.sync();
    team.for_each_single(step.scene.slots, [&](int item) { list_pairs(step, item); });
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
    find_pairs(team, step);
    team.for_each_single(pair_count(step), [&](int index) { collide_simple_pair(step, index); });
    team.sync();
    team.for_each_single(step.counters->hard_pairs,
                         [&](int entry) { collide_hard_pair<LoneSearch>(step, entry); });
    team.sync();
    team.for_each_single(pair_count(step), [&](int index) { close_seam_at_start(step, index); });
    team.sync();
    team.for_each_single(pair_count(step), [&](int index) { merge_at_start(step, index); });
}

extern "C" void treadle_place_bodies(const Scene* scene) {
    Team alone(nullptr, 0, 1);
    for (int slot = 0; slot < scene->slots; ++slot) place_for_queries(*scene, slot);
    build_tree(alone, *scene);
}

extern "C" void treadle_cast_rays(const QueryRequest* request) {
    for (int index = 0; index < request->count; ++index) cast_ray(*request, index);
}

extern "C" void treadle_overlap_shapes(const QueryRequest* request) {
    for (int index = 0; index < request->count; ++index) find_overlaps<LoneSearch>(*request, index);
}
