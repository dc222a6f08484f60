#version 330 core
// All strands are one strip of ribbons that face the eye. Each repeats its ends, which hides the joins.
#include "placing.glsl"

uniform sampler2D points;
uniform int count;  // of points in one strand
uniform float radius;
uniform vec3 eye;
uniform float pixel;  // its width at a distance of 1

void main() {
    int strand = gl_VertexID / (2 * count + 2), row = first_row + strand, first = strand * count;
    int corner = clamp(gl_VertexID % (2 * count + 2) - 1, 0, 2 * count - 1), index = corner / 2;
    vec3 centre = placed(row, texel(points, first + index).xyz);
    vec3 along = texel(points, first + min(index + 1, count - 1)).xyz - texel(points, first + max(index - 1, 0)).xyz;
    vec3 across = cross(turned(row, along), eye - centre);
    vec3 side = length(across) > 0 ? normalize(across) * (2 * (corner % 2) - 1) : vec3(0);
    emit(row, centre + side * max(radius, 0.5 * pixel * distance(eye, centre)), side);
}
