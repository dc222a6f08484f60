// The cells' forces for AVX-512.
#include "soft/cpu/cells.h"

namespace treadle::soft {

TREADLE_FLATTEN void strain_share_avx512(const Body& body, const Material& material, int member,
                                         int members) {
    strain_share<PackedLanes>(body, material, member, members);
}

}  // namespace treadle::soft
