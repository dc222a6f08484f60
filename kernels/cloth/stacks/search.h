// Finds the stacks on all gases, in a launch of one team ahead of the cloths' frame.
#pragma once

#include "cloth/stacks/lying.h"
#include "cloth/stacks/weighing.h"
#include "core/union_find.h"

namespace treadle {

template <class Team>
class StackSearch {
  public:
    TREADLE_INLINE StackSearch(Team& team, const ClothRecord* const* gases, int gas_count,
                               const StackMemory& memory, const FrameInput& frame)
        : team_(team), gases_(gases), gas_count_(gas_count), memory_(memory), frame_(frame) {}

    TREADLE_INLINE void run() {
        find_borne();
        const int count = find_layers();
        team_.for_each_single(count, [&](int place) {
            const int slot = memory_.found[place];
            memory_.bodies[slot].stack = root_of(memory_.parents, slot);
        });
        for_each_near(0, count, [&](int other, int slot) { note_neighbour(slot, other); });
        team_.for_each_single(count, [&](int place) { sort_member(memory_.found[place], count); });
        team_.sync();
        team_.for_each_single(count, [&](int place) { form_stack(place, count); });
        team_.sync();
        team_.for_each_single(gas_count_, [&](int index) { list_bearings(index, count); });
    }

  private:
    static TREADLE_INLINE bool is_dynamic(const BodyProxy& body) {
        return body.inverse_mass > 0.0f && body.group;
    }

    TREADLE_INLINE void note_found(int slot) const {
        if (memory_.bodies[slot].stack != kNoStack) return;
        memory_.bodies[slot].stack = slot, memory_.bodies[slot].is_uncovered = 1;
        memory_.found[add_atomically(*memory_.count, 1)] = slot;
    }

    // Every thread gets the box around box_at(index), for the indices below `count`.
    template <class BoxAt>
    TREADLE_INLINE Box around(int count, BoxAt box_at) const {
        if (team_.leads()) *memory_.box = {};
        team_.sync();
        Box own;
        team_.for_each_single(count, [&](int index) { own.add(box_at(index)); });
        merge_box(team_, own, memory_.box->low, memory_.box->high);
        team_.sync();
        return *memory_.box;
    }

    // Lists the bodies in a wide region around `box`, so that a level's are seldom looked at twice. The list
    // is in `members` until those are sorted, and its length follows the `count`. It ends with a barrier.
    TREADLE_INLINE void survey(const Box& box) {
        constexpr float kWidth = 4.0f;  // of the box's half
        region_ = box.grown(kWidth * largest(box.half()));
        if (team_.leads()) memory_.count[1] = 0;
        team_.sync();
        team_.for_each_single(frame_.body_count, [&](int slot) {
            if (region_.meets(box_of(frame_.proxies[slot])))
                memory_.members[add_atomically(memory_.count[1], 1)] = slot;
        });
        team_.sync();
    }

    // Calls visit(slot) for the bodies that meet `box`, which every thread has. It ends with a barrier.
    template <class Visit>
    TREADLE_INLINE void for_each_in(const Box& box, Visit visit) {
        if (box.low.x <= box.high.x && !region_.contains(box)) survey(box);
        team_.for_each_single(box.low.x <= box.high.x ? memory_.count[1] : 0, [&](int place) {
            const int slot = memory_.members[place];
            if (box.meets(box_of(frame_.proxies[slot]))) visit(slot);
        });
        team_.sync();
    }

    // Calls visit(slot, found) for any body, and each of those found from `first` to `end` that is near it.
    // One thread has all the calls for a `slot`. It starts and ends with a barrier.
    template <class Visit>
    TREADLE_INLINE void for_each_near(int first, int end, Visit visit) {
        const Box box = around(
            end - first, [&](int place) { return box_near(frame_.proxies[memory_.found[first + place]]); });
        for_each_in(box, [&](int slot) {
            const Box own = box_of(frame_.proxies[slot]);
            TREADLE_ROLLED
            for (int place = first; place < end; ++place) {
                const int found = memory_.found[place];
                if (found != slot && box_near(frame_.proxies[found]).meets(own)) visit(slot, found);
            }
        });
    }

    TREADLE_INLINE void find_borne() {
        if (team_.leads()) *memory_.count = 0;
        team_.for_each_single(frame_.body_count, [&](int slot) {
            memory_.bodies[slot] = {kNoStack}, memory_.parents[slot] = slot;
        });
        const Box box = around(gas_count_, [&](int index) {
            return (memory_.places[index] = place_of_gas(*gases_[index], frame_)).reach;
        });
        const Vec3<float> down = unit_or_zero(frame_.gravity);
        for_each_in(box, [&](int slot) {
            const BodyProxy& body = frame_.proxies[slot];
            if (!is_dynamic(body)) return;
            TREADLE_ROLLED
            for (int index = 0; index < gas_count_; ++index) {
                if (is_beneath(memory_.places[index], body, down)) return note_found(slot);
            }
        });
    }

    // Adds what lies on the bodies that were last found, layer by layer. Returns how many there are in all.
    TREADLE_INLINE int find_layers() {
        constexpr int kEnough = 256;
        int first = 0, end = *memory_.count;
        for (int layer = 0; layer < kMostLayers && first < minimum(end, kEnough); ++layer) {
            for_each_near(first, end, [&](int slot, int lower) { lay_on(slot, lower); });
            first = end, end = *memory_.count;
        }
        return end;
    }

    TREADLE_INLINE void lay_on(int slot, int other) const {
        constexpr float kLeastFall = 3.0f;  // frames of free fall
        const BodyProxy &upper = frame_.proxies[slot], &lower = frame_.proxies[other];
        if (!is_dynamic(upper)) return;
        const Lying lying = lying_of(upper, lower, frame_);
        const float dt = static_cast<float>(frame_.dt), least_fall = kLeastFall * length(frame_.gravity) * dt;
        const Vec3<float> down = unit_or_zero(frame_.gravity);
        const float closing = dot(lying.velocity, down);
        const bool lands = closing > least_fall && lying.gap < closing * dt;
        if (!lying.is_over || !(lands || (lying.touches && upper.is_supported && lower.is_supported))) return;
        note_found(slot), join(memory_.parents, slot, other);
        StackedBody& own = memory_.bodies[slot];
        // The last that it lands on, or else the lowest slot, whatever order they come in.
        const float wait = lands ? lying.gap / closing : 0.0f;
        if (own.is_upper && (wait < own.wait || (wait == own.wait && other > own.lower))) return;
        own.is_upper = 1, own.lower = other, own.wait = wait,
        own.closing = down * maximum(closing, -least_fall);
        const Vec3<float> slip = add_scaled(lying.velocity, down, -closing);
        own.closing =
            add_scaled(own.closing, slip, clamp(2.0f - 4.0f * length(slip) / least_fall, 0.0f, 1.0f));
    }

    // Threads may write the same value at once.
    TREADLE_INLINE void note_neighbour(int slot, int other) const {
        const BodyProxy &body = frame_.proxies[slot], &neighbour = frame_.proxies[other];
        StackedBody& own = memory_.bodies[slot];
        if (!body.is_supported || !may_collide(body, neighbour) || memory_.bodies[other].stack == own.stack)
            return;
        if (dot(body.centre - neighbour.centre, frame_.gravity) > 0.0f) own.is_uncovered = 0;
        const Lying lying = lying_of(body, neighbour, frame_);
        if (lying.is_over && lying.touches) own.is_propped = 1;
    }

    // By stack, and then by slot, so that the order in which they were found changes no sum.
    TREADLE_INLINE void sort_member(int slot, int count) const {
        const int stack = memory_.bodies[slot].stack;
        int before = 0;
        for (int place = 0; place < count; ++place) {
            const int other = memory_.found[place], its = memory_.bodies[other].stack;
            before += its < stack || (its == stack && other < slot);
        }
        memory_.members[before] = slot;
    }

    // Only at the place of a stack's first member.
    TREADLE_INLINE void form_stack(int place, int count) const {
        Stack& stack = memory_.stacks[place] = {};
        const int* members = stack.members = memory_.members + place;
        while (place + stack.count < count && memory_.bodies[members[stack.count]].stack == members[0])
            ++stack.count;
        if (!stack.count) return;
        weigh_members(stack, memory_.bodies, frame_);
        find_supports(stack, memory_.places, gas_count_, frame_);
        if (stack.count == 1 && stack.supports < 2 && !stack.is_propped) {
            stack.count = 0;
            return;
        }
        weigh_feet(stack, memory_.bodies, frame_);
        foresee_blow(stack, memory_.bodies, frame_);
        if (stack.count > 1) keep_pressing(stack, memory_.bodies, frame_);
    }

    TREADLE_INLINE void list_bearings(int index, int count) const {
        const ClothRecord& cloth = *gases_[index];
        if (!cloth.gas.rows) return;  // it has burst
        const GasPlace& gas = memory_.places[index];
        Bearings& bearings = *cloth.gas.bearings;
        bearings.bodies = memory_.bodies, bearings.count = 0;
        for (int place = 0; place < count && bearings.count < kMostBearings; ++place) {
            const Stack& stack = memory_.stacks[place];
            if (stack.count && gas.reach.meets(stack.box))
                bearings.all[bearings.count++] = bearing_of(gas, stack, frame_);
        }
    }

    Team& team_;
    const ClothRecord* const* gases_;
    const int gas_count_;
    const StackMemory& memory_;
    const FrameInput& frame_;
    Box region_;
};

}  // namespace treadle
