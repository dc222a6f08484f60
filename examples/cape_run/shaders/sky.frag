#version 330 core

const vec3 HAZE = vec3(0.8, 0.87, 0.93), ZENITH = vec3(0.3, 0.54, 0.88);

in vec3 ray;
out vec4 colour;

void main() {
    float rise = max(normalize(ray).y, 0);
    vec2 at = 2 * normalize(ray).xz / (rise + 0.15);
    at += 0.5 * sin(1.7 * at.yx) + 0.15 * sin(5.3 * at.yx + 1);
    float cloud = smoothstep(0.35, 0.95, sin(at.x + 2) * sin(1.3 * at.y)) * smoothstep(0.03, 0.2, rise);
    colour = vec4(mix(mix(HAZE, ZENITH, 1 - exp(-3.5 * rise)), vec3(1), 0.7 * cloud), 1);
}
