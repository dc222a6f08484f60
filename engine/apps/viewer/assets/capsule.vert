#version 330 core
// Fits the two halves of a unit sphere, whose poles are on z, to the ends of a tapered capsule.
#include "placing.glsl"

const float QUARTER_TURN = 1.5707963;
const float INSET = 0.98;  // flat cloth triangles cut into a round collider that their corners only touch

in vec3 direction;
in float end;  // 0 on the first half, 1 on the second
in vec4 first;  // centre and radius
in vec4 second;
in float own_row;

void main() {
    vec3 span = second.xyz - first.xyz;
    float extent = length(span);
    vec3 axis = extent > 0 ? span / extent : vec3(0, 1, 0);
    vec3 across = normalize(cross(axis, abs(axis.x) < 0.5 ? vec3(1, 0, 0) : vec3(0, 1, 0)));

    // The cone touches both spheres at one latitude, so that is where the equator goes.
    float touch = extent > 0 ? asin(clamp((first.w - second.w) / extent, -1, 1)) : 0;
    float latitude = asin(clamp(direction.z, -1, 1));
    latitude += touch * (1 - abs(latitude) / QUARTER_TURN);
    vec2 around = direction.xy / max(length(direction.xy), 1e-6);
    vec3 normal = mat3(across, cross(axis, across), axis) * vec3(cos(latitude) * around, sin(latitude));

    vec4 ball = mix(first, second, end);
    int row = first_row + int(own_row);
    emit(row, placed(row, ball.xyz + INSET * ball.w * normal), turned(row, normal));
}
