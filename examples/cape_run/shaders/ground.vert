#version 330 core
// A square around the camera that reaches past the haze, made from the vertex numbers of a strip of four.

uniform mat4 to_clip;
uniform vec2 centre;

out vec2 place;

void main() {
    place = centre + 200 * (vec2(gl_VertexID % 2, gl_VertexID / 2) - 0.5);
    gl_Position = to_clip * vec4(place.x, 0, place.y, 1);
}
