// Poses each character in a block of kPoseBlock threads, which share its bones.
#include "characters/posing.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kPoseBlock) pose_bones(PoseRequest request) {
    const int bones = request.rig.bone_count;
    for (int character = blockIdx.x; character < request.characters; character += gridDim.x) {
        Posing posing{request, character, {}};
        for (int bone = threadIdx.x; bone < bones; bone += blockDim.x) posing.place_in_parent(bone);
        for (int depth = 1; depth <= request.rig.depth; ++depth) {
            __syncthreads();
            for (int bone = threadIdx.x; bone < bones; bone += blockDim.x) {
                if (request.rig.bones[bone].depth == depth) posing.place_in_world(bone);
            }
        }
        __syncthreads();
        for (int bone = threadIdx.x; bone < bones; bone += blockDim.x) posing.finish(bone);
    }
}
