// The survey on the GPU: a thread for each word of bodies, and then a block for each bunch.
#include "core/cuda/teams.cuh"
#include "deformable/survey.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kSurveyBlock)
    box_near_bodies(SurveyLaunch launch, DeformableFrame frame) {
    WholeGrid().for_each_single(words_in(frame), [&](int word) { box_bodies(launch, frame, word); });
}

extern "C" __global__ void __launch_bounds__(kSurveyBlock)
    survey_items(SurveyLaunch launch, DeformableFrame frame) {
    OneBlock team;
    survey_bunch(team, launch, frame, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(kSurveyBlock)
    copy_pushed_bodies(SurveyLaunch launch, DeformableFrame frame) {
    OneBlock team;
    copy_bodies(team, launch, frame, blockIdx.x);
}
