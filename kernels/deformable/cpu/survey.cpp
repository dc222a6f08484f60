// The survey on the CPU. Each job takes every so many words or bunches.
#include "deformable/survey.h"

#include "deformable/teams.h"

using namespace treadle;

struct HostSurvey {
    SurveyLaunch launch;
    DeformableFrame frame;
};

extern "C" void treadle_box_near_bodies(const HostSurvey* own, int job, int) {
    for (int word = job; word < words_in(own->frame); word += own->launch.jobs)
        box_bodies(own->launch, own->frame, word);
}

extern "C" void treadle_survey_items(const HostSurvey* own, int job, int) {
    LoneTeam team;
    for (int bunch = job; bunch < own->launch.bunch_count; bunch += own->launch.jobs)
        survey_bunch(team, own->launch, own->frame, bunch);
}

extern "C" void treadle_copy_pushed_bodies(const HostSurvey* own, int job, int) {
    LoneTeam team;
    for (int bunch = job; bunch < own->launch.bunch_count; bunch += own->launch.jobs)
        copy_bodies(team, own->launch, own->frame, bunch);
}
