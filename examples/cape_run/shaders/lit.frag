#version 330 core
// Patterns, sunlight with shadows, light from the sky, and haze.

const int BRICKS = 1, BOARDS = 2, CRATE = 3, GRASS = 4, WATER = 5, EDGED = 6;  // as in paints.py
const vec3 SUNLIGHT = vec3(1.05, 0.9, 0.68), SKYLIGHT = vec3(0.4, 0.48, 0.64), BOUNCE = vec3(0.3, 0.28, 0.22);
const vec3 HAZE = vec3(0.8, 0.87, 0.93), EARTH = vec3(0.72, 0.62, 0.44);

uniform mat4 to_sun;
uniform vec3 eye, sun;
uniform sampler2DShadow shadows;

in Surface {
    vec3 place, normal, in_part, half_size;
    flat vec4 front, back;
} surface;
out vec4 colour;

float random(vec2 cell) {
    vec3 mixed = fract(cell.xyx * 0.1031);
    mixed += dot(mixed, mixed.yzx + 33.33);
    return fract((mixed.x + mixed.y) * mixed.z);
}

float noise(vec2 at) {
    vec2 cell = floor(at), blend = smoothstep(0, 1, fract(at));
    vec2 low = vec2(random(cell), random(cell + vec2(0, 1))), high = vec2(random(cell + vec2(1, 0)), random(cell + 1));
    vec2 rows = mix(low, high, blend.x);
    return mix(rows.x, rows.y, blend.y);
}

// 1 within `width` of a line and 0 beyond, fading as it gets thinner than a pixel.
float line(float away, float width, float pixel) {
    return (1 - smoothstep(width - pixel, width + pixel, away)) * min(1, 2 * width / pixel);
}

vec3 patterned(vec4 paint, vec3 normal) {
    vec3 place = surface.place, base = paint.rgb, gaps = surface.half_size - abs(surface.in_part);
    float pixel = length(fwidth(place)) / 2 + 1e-5;
    float nearest = min(gaps.x, min(gaps.y, gaps.z)), furthest = max(gaps.x, max(gaps.y, gaps.z));
    float edge = gaps.x + gaps.y + gaps.z - nearest - furthest;  // how far it is from a box's edge
    switch (int(paint.a)) {
        case BRICKS: {
            vec2 size = normal.y > 0.5 ? vec2(0.8) : vec2(0.7, 0.3);
            vec2 at = (normal.y > 0.5 ? place.xz : vec2(place.x + place.z, place.y + 0.02)) / size;
            at.x += 0.5 * floor(at.y);
            vec2 joint = (0.5 - abs(fract(at) - 0.5)) * size;
            return base * (0.9 + 0.14 * random(floor(at))) * (1 - 0.25 * line(min(joint.x, joint.y), 0.012, pixel));
        }
        case BOARDS:
        case CRATE: {
            float at = (paint.a == CRATE && gaps.y > nearest ? surface.in_part.y : surface.in_part.x) / 0.16;
            float seam = line(0.16 * abs(fract(at) - 0.5), 0.005, pixel);
            vec3 boards = base * (0.88 + 0.14 * random(vec2(round(at), 7))) * (1 - 0.4 * seam);
            return mix(boards, 0.72 * base, line(edge, 0.06, pixel));
        }
        case GRASS: {
            float patches = noise(place.xz / 5), tufts = noise(place.xz * 2.5);
            vec3 grass = base * (0.9 + 0.06 * tufts) + patches * vec3(0.13, 0.08, 0.01);
            float road = 1 - smoothstep(1.7, 2, abs(place.x) + 0.5 * tufts + max(place.y, 0));
            return mix(grass, EARTH * (0.94 + 0.08 * tufts), max(road, 1 - smoothstep(-0.25, -0.08, place.y)));
        }
        case WATER:
            return base + 0.13 * smoothstep(0.62, 0.75, noise(place.xz * vec2(0.8, 3)));
        case EDGED:
            return base * (1 - 0.18 * line(edge, 0.02, pixel));
    }
    return base;
}

float sunshine(vec3 normal) {
    vec3 at = 0.5 + 0.5 * (to_sun * vec4(surface.place + 0.05 * normal + 0.02 * sun, 1)).xyz;
    float lit = 0;
    for (int tap = 0; tap < 4; ++tap)
        lit += texture(shadows, at + vec3((vec2(tap % 2, tap / 2) - 0.5) / textureSize(shadows, 0), 0)) / 4;
    return mix(lit, 1, smoothstep(0.44, 0.5, max(abs(at.x - 0.5), abs(at.y - 0.5))));
}

void main() {
    vec3 normal = normalize(surface.normal) * (gl_FrontFacing ? 1 : -1);
    vec3 base = patterned(gl_FrontFacing ? surface.front : surface.back, normal);
    vec3 light = mix(BOUNCE, SKYLIGHT, 0.5 + 0.5 * normal.y) + SUNLIGHT * max(dot(normal, sun), 0) * sunshine(normal);
    light *= 0.8 + 0.2 * abs(dot(normal, normalize(eye - surface.place)));  // so that folds show in the shade
    float haze = 1 - exp(-pow(distance(eye, surface.place) / 120, 1.6));
    colour = vec4(mix(base * sqrt(light), HAZE, haze), 1);
}
