#version 330 core

uniform mat4 to_clip;
uniform float opacity;

in vec3 position;
in vec4 own_colour;
out vec4 ink;

void main() {
    ink = own_colour * vec4(1, 1, 1, opacity);
    gl_Position = to_clip * vec4(position, 1);
}
