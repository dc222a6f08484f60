// Everything that is drawn has a row in the table of poses: its place and materials, and then its rotation.

uniform mat4 to_clip;
uniform sampler2D poses;
uniform int first_row;

out vec3 surface_point;
out vec3 surface_normal;
flat out ivec2 materials;
flat out int picked_row;

vec4 texel(sampler2D table, int index) {
    int width = textureSize(table, 0).x;
    return texelFetch(table, ivec2(index % width, index / width), 0);
}

vec3 turned(int row, vec3 vector) {
    vec4 rotation = texel(poses, 2 * row + 1);
    return vector + 2 * cross(rotation.xyz, cross(rotation.xyz, vector) + rotation.w * vector);
}

vec3 placed(int row, vec3 point) {
    return texel(poses, 2 * row).xyz + turned(row, point);
}

void emit(int row, vec3 point, vec3 normal) {
    int sides = int(texel(poses, 2 * row).w);
    materials = ivec2(sides % 256, sides / 256);
    picked_row = row;
    surface_point = point;
    surface_normal = normal;
    gl_Position = to_clip * vec4(point, 1);
}
