#version 330 core
// One buffer may hold many models, so each vertex names the row of its first instance.
#include "placing.glsl"

in vec3 position;
in vec3 normal;
in float own_row;

void main() {
    int row = first_row + int(own_row) + gl_InstanceID;
    emit(row, placed(row, position), turned(row, normal));
}
