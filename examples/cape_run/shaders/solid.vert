#version 330 core

uniform mat4 to_clip;
uniform sampler2D poses;  // a row for each owner: its position and its rotation

in float owner;
in vec3 position, normal, in_part, half_size;
in vec4 paint;
out Surface {
    vec3 place, normal, in_part, half_size;
    flat vec4 front, back;
} surface;

vec3 turned(vec4 rotation, vec3 vector) {
    return vector + 2 * cross(rotation.xyz, cross(rotation.xyz, vector) + rotation.w * vector);
}

void main() {
    vec4 rotation = texelFetch(poses, ivec2(1, owner), 0);
    surface.place = texelFetch(poses, ivec2(0, owner), 0).xyz + turned(rotation, position);
    surface.normal = turned(rotation, normal);
    surface.in_part = in_part;
    surface.half_size = half_size;
    surface.front = surface.back = paint;
    gl_Position = to_clip * vec4(surface.place, 1);
}
