#version 330 core
// A rectangle of the window, made from the vertex numbers of a strip of four.

uniform vec4 box;  // left, bottom, width and height, in pixels
uniform vec2 window;

out vec2 uv;

void main() {
    uv = vec2(gl_VertexID % 2, gl_VertexID / 2);
    gl_Position = vec4(2 * (box.xy + uv * box.zw) / window - 1, 0, 1);
}
