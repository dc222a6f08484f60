#version 330 core
// Puts a texture at the top left, pixel for pixel.

const float MARGIN = 14;

uniform sampler2D letters;
uniform vec2 window;

out vec2 uv;

void main() {
    uv = vec2(gl_VertexID % 2, gl_VertexID / 2);
    vec2 share = (MARGIN + uv * textureSize(letters, 0)) / window;
    gl_Position = vec4(2 * share.x - 1, 1 - 2 * share.y, 0, 1);
}
