// Definitions that the estimators' kernels share. Every kernel parameter has 64 bits, and every
// kernel uses a grid-stride loop, so it works with any number of thread blocks. A lane is one
// thread of a warp, as in CUDA.

using Index = long long;

constexpr int WARP = 32;
constexpr int THREADS = 256;  // The size of a thread block.
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ inline Index thread() { return (Index)blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline Index threads() { return (Index)gridDim.x * blockDim.x; }
__device__ inline int lane() { return threadIdx.x % WARP; }

// Returns the sum over the warp, to every lane.
__device__ inline double warpSum(double value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  }
  return value;
}

// Adds the warp's values to *sum, with one atomic addition. All lanes must call this.
__device__ inline void addOfWarp(double *sum, double value) {
  value = warpSum(value);
  if (lane() == 0 && value != 0) atomicAdd(sum, value);
}

// The same for a thread block, all of whose threads must call this. Atomic additions to one cache
// line take turns, so a kernel with little work for each row would otherwise wait for them.
__device__ inline void addOfBlock(double *sum, double value) {
  __shared__ double ofWarps[THREADS / WARP];
  value = warpSum(value);
  if (lane() == 0) ofWarps[threadIdx.x / WARP] = value;
  __syncthreads();
  if (threadIdx.x < WARP) addOfWarp(sum, lane() < THREADS / WARP ? ofWarps[lane()] : 0);
  __syncthreads();
}

// The rows are dense if `starts` is null. Otherwise they are in CSR form: row r has the values from
// starts[r] up to starts[r + 1].
#define ROWS const double *values, const int *columns, const int *starts, Index rows, Index width

struct Row {
  const double *values;
  const int *columns;
  int length;

  __device__ Row(const double *allValues, const int *allColumns, const int *starts, Index row,
                 Index width) {
    Index start = starts ? starts[row] : row * width;
    values = allValues + start;
    columns = starts ? allColumns + start : nullptr;
    length = starts ? starts[row + 1] - start : width;
  }

  __device__ int column(int at) const { return columns ? columns[at] : at; }
};
