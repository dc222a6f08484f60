#version 330 core
// Each instance looks up its pose in the tables of all bodies.

uniform mat4 to_clip;
uniform sampler2D positions;
uniform sampler2D rotations;
uniform vec3 view_origin;  // the view is in the first cloth's frame
uniform mat3 from_world;

in vec3 position;
in vec3 normal;
in int row;
in int material;
out vec3 surface_normal;
flat out ivec2 materials;

vec3 rotate(vec4 rotation, vec3 vector) {
    return vector + 2 * cross(rotation.xyz, cross(rotation.xyz, vector) + rotation.w * vector);
}

void main() {
    int width = textureSize(positions, 0).x;
    ivec2 texel = ivec2(row % width, row / width);
    vec4 rotation = texelFetch(rotations, texel, 0);
    vec3 placed = texelFetch(positions, texel, 0).xyz - view_origin + rotate(rotation, position);
    surface_normal = from_world * rotate(rotation, normal);
    materials = ivec2(material);
    gl_Position = to_clip * vec4(from_world * placed, 1);
}
