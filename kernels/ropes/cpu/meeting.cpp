// Before and after a meeting, a job for each rope.
#include "ropes/meeting.h"

#include "deformable/cpu/meeting.h"

using namespace treadle;

extern "C" void treadle_publish_ropes(const void* arguments, int job, int) {
    run_piece_job(arguments, job, ropes::publish<LoneTeam>);
}

extern "C" void treadle_take_ropes(const void* arguments, int job, int) {
    run_piece_job(arguments, job, ropes::take<LoneTeam>);
}

extern "C" void treadle_carry_ropes(const void* arguments, int, int) {
    run_carrying(arguments, ropes::carry);
}
