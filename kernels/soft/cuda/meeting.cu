#include "core/cuda/teams.cuh"
#include "deformable/meeting_kernels.h"
#include "soft/meeting.h"

TREADLE_MEETING_KERNELS(soft)
