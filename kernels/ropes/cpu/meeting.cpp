#include "ropes/meeting.h"

#include "deformable/meeting_kernels.h"

TREADLE_MEETING_KERNELS(ropes)
