#version 330 core

const vec3 SUN = normalize(vec3(0.5, 1, -0.4));
const float HAZE_DISTANCE = 45;

uniform vec3 front;
uniform vec3 back;
uniform vec3 sky;
uniform vec4 shadow;  // replaces the colour as far as it is opaque

in vec3 world_normal;
out vec4 colour;

void main() {
    vec3 normal = normalize(world_normal) * (gl_FrontFacing ? 1 : -1);
    float light = 0.68 + 0.45 * dot(normal, SUN);  // wraps round, so that folds show in the shade too
    vec3 surface = mix(light * (gl_FrontFacing ? front : back), shadow.rgb, shadow.a);
    colour = vec4(mix(surface, sky, smoothstep(0, HAZE_DISTANCE, 1 / gl_FragCoord.w)), 1);
}
