#version 330 core
// Fills the window behind everything, from the vertex numbers of a strip of four.

uniform mat4 from_clip;
uniform vec3 eye;

out vec3 ray;

void main() {
    vec2 corner = 2 * vec2(gl_VertexID % 2, gl_VertexID / 2) - 1;
    vec4 point = from_clip * vec4(corner, 0.9, 1);
    ray = point.xyz / point.w - eye;
    gl_Position = vec4(corner, 0.99999, 1);
}
