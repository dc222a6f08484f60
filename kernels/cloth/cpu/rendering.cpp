// Render meshes on the CPU, a cloth at a time.
#include "cloth/rendering.h"

using namespace treadle;

extern "C" void treadle_drive_render_meshes(const RenderRequest* given) {
    const RenderRequest request = *given;
    RenderVertex* result = request.result;
    for (int cloth = 0; cloth < request.cloths; ++cloth) {
        for (int index = 0; index < request.mesh.particle_count; ++index)
            request.poses[index] = pose_of_particle(request, cloth, index);
        for (int index = 0; index < request.mesh.vertex_count; ++index)
            *result++ = drive_vertex(request.mesh.vertices[index], request.poses);
    }
}
