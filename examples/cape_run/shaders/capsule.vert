#version 330 core
// Stretches a capsule of radius 1, whose ends are at z = -1 and 1, between two spheres.

uniform mat4 to_clip;
uniform mat4 model;

in vec3 position;
in vec4 first;  // centre and radius
in vec4 second;
out vec3 world_normal;

void main() {
    vec3 axis = normalize(second.xyz - first.xyz);
    vec3 across = normalize(cross(axis, abs(axis.x) < 0.5 ? vec3(1, 0, 0) : vec3(0, 1, 0)));
    vec3 normal = mat3(across, cross(axis, across), axis) * (position - vec3(0, 0, sign(position.z)));
    vec4 ball = position.z < 0 ? first : second;
    world_normal = mat3(model) * normal;
    gl_Position = to_clip * model * vec4(ball.xyz + ball.w * normal, 1);
}
