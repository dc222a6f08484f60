// Cloth against cloth, on any processor.
#include "cloth/cpu/separate.h"

using namespace treadle;

extern "C" void treadle_separate_cloths_scalar(const void* launch, int member, int) {
    separate_cloths<SingleLane>(launch, member);
}

extern "C" void treadle_separate_cloths_simd128(const void* launch, int member, int) {
    separate_cloths<PackedLanes>(launch, member);
}
