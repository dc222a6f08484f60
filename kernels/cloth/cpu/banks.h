// Orders the links of a colour for the GPU's shared memory. That changes no result.
#pragma once

#include <algorithm>

namespace treadle {

// Eight GPU threads at a time move their rows through shared memory, whose banks repeat every eight rows.
constexpr int kBankGroup = 8;
constexpr int kLookAhead = 48;

// Brings forward links whose ends are in banks that their group has not used, turned round if that helps.
template <class Joining>
void avoid_bank_conflicts(Joining* links, int count) {
    const auto bank = [](int particle) { return 1u << (particle % kBankGroup); };
    unsigned first_banks = 0, second_banks = 0;
    const auto fits = [&](int a, int b) { return !(first_banks & bank(a)) && !(second_banks & bank(b)); };
    const auto fits_either_way = [&](Joining link) { return fits(link.a, link.b) || fits(link.b, link.a); };
    for (int index = 0; index < count; ++index) {
        if (index % kBankGroup == 0) first_banks = second_banks = 0;
        Joining *front = links + index, *end = links + std::min(count, index + kLookAhead);
        if (Joining* link = std::find_if(front, end, fits_either_way); link != end) {
            if (!fits(link->a, link->b)) std::swap(link->a, link->b);
            std::rotate(front, link, link + 1);
        }
        first_banks |= bank(front->a), second_banks |= bank(front->b);
    }
}

}  // namespace treadle
