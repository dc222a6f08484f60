#version 330 core
// Stretches a capsule of radius 1, whose ends are at z = -1 and 1, between two spheres.

uniform mat4 to_clip, model;

in vec3 position;
in vec4 first, second;  // centre and radius
in vec4 paint;
out Surface {
    vec3 place, normal, in_part, half_size;
    flat vec4 front, back;
} surface;

void main() {
    vec3 axis = normalize(second.xyz - first.xyz);
    vec3 across = normalize(cross(axis, abs(axis.x) < 0.5 ? vec3(1, 0, 0) : vec3(0, 1, 0)));
    vec3 normal = mat3(across, cross(axis, across), axis) * (position - vec3(0, 0, sign(position.z)));
    vec4 ball = position.z < 0 ? first : second;
    surface.place = (model * vec4(ball.xyz + ball.w * normal, 1)).xyz;
    surface.normal = mat3(model) * normal;
    surface.in_part = surface.half_size = vec3(0);
    surface.front = surface.back = paint;
    gl_Position = to_clip * vec4(surface.place, 1);
}
