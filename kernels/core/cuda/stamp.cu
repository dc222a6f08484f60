// For launches that take no laps.
#include "core/cuda/stamp.cuh"
