// The cells' forces for AVX2.
#include "soft/cpu/cells.h"

namespace treadle::soft {

TREADLE_FLATTEN void strain_share_avx2(const Body& body, const Material& material, int member, int members) {
    strain_share<PackedLanes>(body, material, member, members);
}

}  // namespace treadle::soft
