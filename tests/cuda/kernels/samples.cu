// Kernels that exercise the driver layer.

struct Step {
    float dt;
    int count;
    double bias;
};

__constant__ float gain = 2.0f;
__device__ int launches;

extern "C" __global__ void nothing() {}

extern "C" __global__ void scale(float* values, float factor, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) values[index] *= factor;
}

extern "C" __global__ void echo(double* out, signed char tiny, double wide, short small, long long large,
                                bool flag, unsigned bits, Step step) {
    double values[] = {double(tiny), wide,    double(small),      double(large), double(flag),
                       double(bits), step.dt, double(step.count), step.bias};
    for (int i = 0; i < 9; ++i) out[i] = values[i];
}

extern "C" __global__ void report_shape(unsigned* out) {
    if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z) return;
    unsigned values[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
    for (int i = 0; i < 6; ++i) out[i] = values[i];
}

extern "C" __global__ void __launch_bounds__(128) reverse(int* values, int count) {
    extern __shared__ int staged[];
    for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = staged[count - 1 - i];
}

extern "C" __global__ void count_blocks(int* total) {
    if (threadIdx.x == 0) atomicAdd(total, 1);
}

extern "C" __global__ void read_gain(float* out) {
    *out = gain;
    ++launches;
}

// Stalls its stream until the host sets flags[0]. After eight seconds it gives up and sets flags[1].
extern "C" __global__ void latch(volatile int* flags) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    while (!flags[0]) {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        if (now - start > 8000000000ull) {
            flags[1] = 1;
            return;
        }
    }
}

extern "C" __global__ void fault() { __trap(); }
