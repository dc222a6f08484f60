// Sparks that fall, and bounce on the ground.
#include "core/vec3.h"

using Vec3 = treadle::Vec3<float>;

extern "C" __global__ void move_sparks(Vec3* positions, Vec3* velocities, int count, float dt) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= count) return;
    Vec3 velocity = velocities[index];
    velocity.y -= 9.81f * dt;
    if (positions[index].y + velocity.y * dt < 0.0f)
        velocity = Vec3{velocity.x, -velocity.y, velocity.z} * 0.5f;
    positions[index] = add_scaled(positions[index], velocity, dt);
    velocities[index] = velocity;
}
