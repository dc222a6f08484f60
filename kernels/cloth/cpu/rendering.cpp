// Render meshes on the CPU, a cloth at a time.
#include "cloth/rendering.h"

#include "core/cpu/pack.h"
#include "core/cpu/team.h"

using namespace treadle;

extern "C" void treadle_drive_render_meshes(const RenderRequest* given) {
    const RenderRequest request = *given;
    const int count = request.mesh.vertex_count;
    for (int cloth = 0; cloth < request.cloths; ++cloth) {
        for (int index = 0; index < request.mesh.particle_count; ++index)
            request.poses[index] = pose_of_particle(request, cloth, index);
        RenderVertex* result = request.result + static_cast<long long>(cloth) * count;
        ThreadTeam<PackedLanes>(nullptr, 0, 1).for_each(0, count, [&](auto lanes, int index) {
            drive_vertices<decltype(lanes)>(request.mesh.vertices + index, request.poses, result + index);
        });
    }
}
