#include "core/cuda/teams.cuh"
#include "deformable/meeting_kernels.h"
#include "ropes/meeting.h"

TREADLE_MEETING_KERNELS(ropes)
