// Orders the links of a colour for the GPU's shared memory. That changes no result.
#pragma once

#include <algorithm>

namespace treadle {

// Eight GPU threads at a time move their rows through shared memory, whose banks repeat every eight rows.
constexpr int kBankGroup = 8;
constexpr int kLookAhead = 48;

struct BanksInUse {
    unsigned first = 0, second = 0;

    static unsigned bank(int particle) { return 1u << (particle % kBankGroup); }
    bool admits(int a, int b) const { return !(first & bank(a)) && !(second & bank(b)); }
    void take(int a, int b) { first |= bank(a), second |= bank(b); }
};

// Brings to the front a link that fits, turned round if that helps.
template <class Joining>
void pick_link(Joining* front, Joining* end, const BanksInUse& banks) {
    for (Joining* link = front; link < end; ++link) {
        if (!banks.admits(link->a, link->b) && banks.admits(link->b, link->a)) std::swap(link->a, link->b);
        if (banks.admits(link->a, link->b)) {
            std::rotate(front, link, link + 1);
            return;
        }
    }
}

template <class Joining>
void avoid_bank_conflicts(Joining* links, int count) {
    BanksInUse banks;
    for (int index = 0; index < count; ++index) {
        if (index % kBankGroup == 0) banks = {};
        pick_link(links + index, links + std::min(count, index + kLookAhead), banks);
        banks.take(links[index].a, links[index].b);
    }
}

}  // namespace treadle
