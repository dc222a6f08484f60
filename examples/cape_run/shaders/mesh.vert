#version 330 core

uniform mat4 to_clip, model;
uniform vec4 front, back;

in vec3 position, normal;
out Surface {
    vec3 place, normal, in_part, half_size;
    flat vec4 front, back;
} surface;

void main() {
    surface.place = (model * vec4(position, 1)).xyz;
    surface.normal = mat3(model) * normal;
    surface.in_part = surface.half_size = vec3(0);
    surface.front = front;
    surface.back = back;
    gl_Position = to_clip * vec4(surface.place, 1);
}
