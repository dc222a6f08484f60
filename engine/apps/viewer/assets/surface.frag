#version 330 core
// Lights both sides of a surface, each in its own ramp of colours.

// In the camera's axes. Side light shows folds.
const vec3 KEY = vec3(-0.62, 0.55, 0.56);
const vec3 FILL = vec3(0.87, 0.05, 0.49);

uniform sampler2D ramps;  // a row for each material, from shadow to highlight
uniform mat3 to_camera;
uniform vec4 tint;  // replaces the colour as far as it is opaque: for shadows
uniform bool is_picking;  // the result is then the point, and its row plus one
uniform bool has_creases;
uniform bool is_ribbon;
uniform int cut_material;  // the scenery's while it is cut away, or else -1
uniform vec4 cut_plane;  // faces the eye
uniform vec2 cut_heights;  // all below the first stays, and all above the second goes

in vec3 surface_point;
in vec3 surface_normal;
flat in int picked_row;
flat in ivec2 materials;  // of the front and the back
out vec4 colour;

// In the camera's axes. A ribbon is shaded as a tube, and a short normal marks a crease, which is flat.
vec3 facing_normal() {
    vec3 normal = to_camera * surface_normal;
    if (is_ribbon) return normalize(normal + vec3(0, 0, sqrt(max(1 - dot(normal, normal), 0))));
    normal = normalize(normal) * (gl_FrontFacing ? 1 : -1);
    if (!has_creases) return normal;
    vec3 face = to_camera * normalize(cross(normalize(dFdx(surface_point)), normalize(dFdy(surface_point))));
    return normalize(mix(face, normal, smoothstep(0.8, 0.93, length(surface_normal))));
}

bool is_cut_away() {
    if (materials.x != cut_material || surface_point.y < cut_heights.x) return false;
    return surface_point.y > cut_heights.y || dot(cut_plane, vec4(surface_point, 1)) > 0;
}

void main() {
    if (is_cut_away()) discard;
    if (is_picking) {
        colour = vec4(surface_point, picked_row + 1);
        return;
    }
    vec3 normal = facing_normal();
    float rim = pow(max(1 - abs(normal.z), 0), 3);
    float ambient = 0.2 + 0.07 * normal.y + 0.13 * max(dot(normal, FILL), 0) + 0.12 * rim;
    float sheen = 0.15 * exp(20 * (dot(normal, normalize(KEY + vec3(0, 0, 1))) - 1));
    float brightness = ambient + 0.47 * max(dot(normal, KEY), 0) + sheen;

    float row = ((gl_FrontFacing ? materials.x : materials.y) + 0.5) / textureSize(ramps, 0).y;
    colour = vec4(mix(texture(ramps, vec2(brightness, row)).rgb, tint.rgb, tint.a), 1);
}
