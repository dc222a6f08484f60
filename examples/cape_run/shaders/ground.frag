#version 330 core
// Mown squares, so that the runner's speed shows.

const float HAZE_DISTANCE = 45;

uniform vec3 grass;
uniform vec3 sky;

in vec2 place;
out vec4 colour;

void main() {
    vec2 waves = sin(2 * place);
    vec2 stripes = clamp(waves / (2 * fwidth(place)), -1, 1);
    vec3 surface = grass * (1 + 0.05 * stripes.x * stripes.y);
    colour = vec4(mix(surface, sky, smoothstep(0, HAZE_DISTANCE, 1 / gl_FragCoord.w)), 1);
}
