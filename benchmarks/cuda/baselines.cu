// CUDA versions of the kernels in ../kernels, with the same data, repeats and checks. `baselines NAME` runs one.
//
// Each is timed as its twin is: on the host's clock, from before the launch until the host has the result.
#include <string.h>

#include <vector>

#include "bench.h"

constexpr int BLOCK = 256;

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
  exit(1);
}

static void synchronise() { check(cudaStreamSynchronize(0)); }

// A device array whose element `i` is `value(i)`.
template <class T, class Value> static T *on_device(long n, Value value) {
  std::vector<T> host(n);
  for (long i = 0; i < n; i++) host[i] = value(i);
  T *device;
  check(cudaMalloc(&device, n * sizeof(T)));
  check(cudaMemcpy(device, host.data(), n * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

template <class T> static T *modulo(long n, int divisor) {
  return on_device<T>(n, [=](long i) { return i % divisor; });
}

template <class T> static std::vector<T> on_host(const T *device, long n) {
  std::vector<T> host(n);
  check(cudaMemcpy(host.data(), device, n * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

// ---- Reductions: a grid that just fills the card, shuffles within warps, and one atomic addition per block.

template <class T> __device__ T warp_sum(T value) {
  for (int distance = 16; distance; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
  return value;
}

template <class T> __device__ void add_from_block(T *total, T value) {
  __shared__ T warps[BLOCK / 32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value = warp_sum(threadIdx.x < BLOCK / 32 ? warps[threadIdx.x] : T(0));
  if (threadIdx.x == 0) atomicAdd(total, value);
}

// Times `kernel(total, arguments...)`, and checks the total.
template <class T, class... Parameters, class... Arguments>
static int reduce(int repeats, T exact, void (*kernel)(T *, Parameters...), Arguments... arguments) {
  int multiprocessors, each;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, BLOCK, 0));
  T *total = modulo<T>(1, 1), *result;
  check(cudaMallocHost(&result, sizeof(T)));
  double best = INFINITY;
  TIME(best, repeats, {
    check(cudaMemsetAsync(total, 0, sizeof(T)));
    kernel<<<multiprocessors * each, BLOCK>>>(total, arguments...);
    check(cudaMemcpyAsync(result, total, sizeof(T), cudaMemcpyDeviceToHost));
    synchronise();
  });
  return finish(best, *result == exact);
}

__global__ void dot_kernel(double *total, const double *__restrict__ a, const double *__restrict__ b, long n) {
  double sum = 0;
#pragma unroll 4
  for (long i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) sum += a[i] * b[i];
  add_from_block(total, sum);
}

static int dot() {
  long n = 1 << 25, exact = 0;
  for (long i = 0; i < n; i++) exact += i % 5 * (i % 7);
  return reduce(20, double(exact), dot_kernel, modulo<double>(n, 5), modulo<double>(n, 7), n);
}

__global__ void modulo_sum_kernel(unsigned long long *total, unsigned n) {
  unsigned long long sum = 0;
#pragma unroll 4
  for (unsigned i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) sum += i % 11;
  add_from_block(total, sum);
}

static int modulo_sum() {
  unsigned long long n = 2000000000, rest = n % 11;
  return reduce(3, n / 11 * 55 + rest * (rest - 1) / 2, modulo_sum_kernel, unsigned(n));
}

// ---- A thread for each element.

__global__ void triad_kernel(double *__restrict__ a, const double *__restrict__ b, const double *__restrict__ c,
                             double scale, long n) {
  long i = long(blockIdx.x) * BLOCK + threadIdx.x;
  if (i < n) a[i] = b[i] + scale * c[i];
}

static int triad() {
  long n = 1 << 25;
  double *a = modulo<double>(n, 1), *b = modulo<double>(n, 5), *c = modulo<double>(n, 7), best = INFINITY;
  TIME(best, 20, triad_kernel<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(a, b, c, 3, n); synchronise());
  auto result = on_host(a, n);
  int right = 1;
  for (long i = 0; i < n; i++) right &= result[i] == i % 5 + 3 * (i % 7);
  return finish(best, right);
}

__global__ void stencil_kernel(float *__restrict__ to, const float *__restrict__ from, int n) {
  int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x, at = i * n + j;
  if (i > 0 && i < n - 1 && j > 0 && j < n - 1)
    to[at] = 0.5f * from[at] + 0.125f * (from[at - n] + from[at - 1] + from[at + 1] + from[at + n]);
}

static int stencil() {
  int n = 8192;
  float *to = modulo<float>(n * n, 1), *from = modulo<float>(n * n, 7);
  dim3 block(64, BLOCK / 64), grid(n / block.x, n / block.y);
  double best = INFINITY;
  TIME(best, 20, stencil_kernel<<<grid, block>>>(to, from, n); synchronise());
  auto result = on_host(to, n * n);
  int right = 1;
  for (int i = 1; i < n - 1; i++)
    for (int at = i * n + 1; at < i * n + n - 1; at++)
      right &= 8 * result[at] == 4 * (at % 7) + (at - n) % 7 + (at - 1) % 7 + (at + 1) % 7 + (at + n) % 7;
  return finish(best, right);
}

__global__ void launch_kernel(double *a, const double *b, const double *c, int n) {
  if (threadIdx.x < n) a[threadIdx.x] += b[threadIdx.x] * c[threadIdx.x];
}

static int launch() {
  int n = 32, launches = 1000, repeats = 10;
  double *a = modulo<double>(n, 1), *b = modulo<double>(n, n), *c = on_device<double>(n, [](long) { return 2; });
  double best = INFINITY;
  TIME(best, repeats, for (int count = 0; count < launches; count++) {
    launch_kernel<<<1, n>>>(a, b, c, n);
    synchronise();
  });
  auto result = on_host(a, n);
  int right = 1;
  for (int i = 0; i < n; i++) right &= result[i] == 2 * i * launches * repeats;
  return finish(best / launches, right);
}

int main(int count, char **arguments) {
  struct {
    const char *name;
    int (*run)();
  } kernels[] = {{"triad", triad}, {"dot", dot}, {"modulo_sum", modulo_sum}, {"stencil", stencil}, {"launch", launch}};
  for (auto kernel : kernels)
    if (count == 2 && !strcmp(arguments[1], kernel.name)) return kernel.run();
  fprintf(stderr, "usage: baselines triad|dot|modulo_sum|stencil|launch\n");
  return 2;
}
