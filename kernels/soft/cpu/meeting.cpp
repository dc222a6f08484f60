// Before and after a meeting, a job for each body.
#include "soft/meeting.h"

#include "deformable/cpu/meeting.h"

using namespace treadle;

extern "C" void treadle_publish_soft(const void* arguments, int job, int) {
    run_piece_job(arguments, job, soft::publish<LoneTeam>);
}

extern "C" void treadle_take_soft(const void* arguments, int job, int) {
    run_piece_job(arguments, job, soft::take<LoneTeam>);
}

extern "C" void treadle_carry_soft(const void* arguments, int, int) { run_carrying(arguments, soft::carry); }
