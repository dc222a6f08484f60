// Kernels that read and write textures, surfaces and host arguments. Each runs as one block.

template <typename T>
__device__ void sample(cudaTextureObject_t texture, int axes, const float* points, T* out) {
    const float* p = points + axes * threadIdx.x;  // in NumPy's order, so x is last
    if (axes == 1) out[threadIdx.x] = tex1D<T>(texture, p[0]);
    if (axes == 2) out[threadIdx.x] = tex2D<T>(texture, p[1], p[0]);
    if (axes == 3) out[threadIdx.x] = tex3D<T>(texture, p[2], p[1], p[0]);
}

extern "C" __global__ void sample_floats(cudaTextureObject_t texture, int axes, const float* points,
                                         float4* out) {
    sample(texture, axes, points, out);
}

extern "C" __global__ void sample_integers(cudaTextureObject_t texture, int axes, const float* points,
                                           int4* out) {
    sample(texture, axes, points, out);
}

extern "C" __global__ void fetch(cudaTextureObject_t texture, float2* out) {
    out[threadIdx.x] = tex1Dfetch<float2>(texture, threadIdx.x);
}

extern "C" __global__ void swap_channels(cudaSurfaceObject_t surface, int axes) {
    int x = threadIdx.x * sizeof(int2), y = threadIdx.y, z = threadIdx.z;
    int2 value = axes == 1   ? surf1Dread<int2>(surface, x)
                 : axes == 2 ? surf2Dread<int2>(surface, x, y)
                             : surf3Dread<int2>(surface, x, y, z);
    int2 swapped = make_int2(value.y, value.x);
    if (axes == 1) surf1Dwrite(swapped, surface, x);
    if (axes == 2) surf2Dwrite(swapped, surface, x, y);
    if (axes == 3) surf3Dwrite(swapped, surface, x, y, z);
}

// Spoils `source`, and reads `last` if asked, so that a copy in the wrong direction shows.
extern "C" __global__ void accumulate(int* source, int* last, int* total, bool add_last) {
    int i = threadIdx.x;
    last[i] = source[i] + (add_last ? last[i] : 0);
    total[i] += source[i];
    source[i] = -1;
}
