// The soft bodies' entry points on the GPU.
#include "core/cuda/stamp.cuh"
#include "core/cuda/teams.cuh"
#include "soft/frame.h"
#include "soft/normals.h"

using namespace treadle;

// A block for each job. The launch is cooperative if any body has several.
extern "C" __global__ void __launch_bounds__(kSoftBlock)
    step_soft(SoftLaunch launch, const __grid_constant__ DeformableFrame frame) {
    WholeLaunch whole;
    const SoftJob job = launch.jobs[blockIdx.x];
    const SoftRecord& record = stage(launch.records + job.slot);
    ManyBlocks team(&record.item.work->arrivals, job.member, job.members);
    soft::run_frame(team, record, frame, [&](const soft::Body& body, const soft::Material& material) {
        team.for_each(0, body.cell_count,
                      [&](SingleLane lane, int cell) { soft::strain_cells(lane, body, cell, material); });
    });
}

extern "C" __global__ void derive_soft_normals(Derivation job) {
    WholeGrid().for_each_single(job.count * job.rows, [&](int index) { soft::derive_normal(job, index); });
}
