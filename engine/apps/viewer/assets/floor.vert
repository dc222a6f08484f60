#version 330 core
// A level square, made from the vertex numbers of a strip of four.

uniform mat4 to_clip;
uniform vec3 centre;
uniform float reach;
uniform float tile;
uniform vec2 travel;  // of the scene across the world, in tiles

out vec2 from_centre;  // 1 at the edges
out vec2 tiles;

void main() {
    from_centre = 2 * vec2(gl_VertexID % 2, gl_VertexID / 2) - 1;
    vec3 position = centre + reach * vec3(from_centre.x, 0, from_centre.y);
    tiles = position.xz / tile + travel;
    gl_Position = to_clip * vec4(position, 1);
}
