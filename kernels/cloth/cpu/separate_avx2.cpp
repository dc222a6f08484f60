// Cloth against cloth, for AVX2 and for AVX-512, whose wider lanes the search could not fill.
#include "cloth/cpu/separate.h"

extern "C" void treadle_separate_cloths_avx2(const void* launch, int member, int) {
    treadle::separate_cloths<treadle::PackedLanes>(launch, member);
}
