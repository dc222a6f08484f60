#version 330 core
// Copies follow each other in the buffer, or are instances if they have the same vertices.
#include "placing.glsl"

uniform int vertices;  // in one copy

in vec3 position;
in vec3 normal;

void main() {
    int row = first_row + gl_VertexID / vertices + gl_InstanceID;
    emit(row, placed(row, position), turned(row, normal));
}
