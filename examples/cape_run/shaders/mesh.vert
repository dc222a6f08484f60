#version 330 core

uniform mat4 to_clip;
uniform mat4 model;

in vec3 position;
in vec3 normal;
out vec3 world_normal;

void main() {
    world_normal = mat3(model) * normal;
    gl_Position = to_clip * model * vec4(position, 1);
}
