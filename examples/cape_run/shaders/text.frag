#version 330 core

uniform sampler2D letters;

in vec2 uv;
out vec4 colour;

void main() {
    float ink = texture(letters, uv).a, shadow = textureOffset(letters, uv, ivec2(-1)).a;
    colour = vec4(vec3(ink), max(ink, 0.8 * shadow));
}
