// Poses characters one after another.
#include "characters/posing.h"

using namespace treadle;

extern "C" void treadle_pose_bones(const PoseRequest* given) {
    const PoseRequest request = *given;  // the compiler then knows that no result overwrites it
    const int bones = request.rig.bone_count;
    for (int character = 0; character < request.characters; ++character) {
        Posing posing{request, character, {}};
        for (int bone = 0; bone < bones; ++bone) posing.place_in_parent(bone);
        for (int bone = 0; bone < bones; ++bone) posing.place_in_world(bone);
        for (int bone = 0; bone < bones; ++bone) posing.finish(bone);
    }
}
