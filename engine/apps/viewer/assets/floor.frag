#version 330 core
// Grid lines a pixel wide. They fade towards the edges, and where they crowd together.

uniform vec3 ink;

in vec2 from_centre;
in vec2 tiles;
out vec4 colour;

void main() {
    vec2 tiles_per_pixel = fwidth(tiles);
    vec2 pixels_to_line = abs(fract(tiles + 0.5) - 0.5) / tiles_per_pixel;
    vec2 lines = max(1 - pixels_to_line, 0) * (1 - smoothstep(0.05, 0.3, tiles_per_pixel));
    float fade = 1 - smoothstep(0.1, 1, length(from_centre));
    colour = vec4(ink, 0.5 * fade * max(lines.x, lines.y));
}
