#version 330 core
// A batch's cloths follow each other in the buffer. Each is moved to its place in the layout's grid.

uniform mat4 to_clip;
uniform ivec2 sides;
uniform int vertices;  // in one cloth
uniform int columns;
uniform float pitch;

in vec3 position;
in vec3 normal;
out vec3 surface_normal;
flat out ivec2 materials;

void main() {
    int copy = gl_VertexID / vertices;
    vec3 offset = pitch * vec3(copy % columns, 0, -(copy / columns));
    surface_normal = normal;
    materials = sides;
    gl_Position = to_clip * vec4(position + offset, 1);
}
