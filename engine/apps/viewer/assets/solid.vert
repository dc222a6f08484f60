#version 330 core

uniform mat4 to_clip;
uniform ivec2 sides;

in vec3 position;
in vec3 normal;
out vec3 surface_normal;
flat out ivec2 materials;

void main() {
    surface_normal = normal;
    materials = sides;
    gl_Position = to_clip * vec4(position, 1);
}
