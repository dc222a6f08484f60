#version 330 core

uniform mat4 to_clip;

in vec3 position;
in vec3 normal;
out vec3 surface_normal;

void main() {
    surface_normal = normal;
    gl_Position = to_clip * vec4(position, 1);
}
