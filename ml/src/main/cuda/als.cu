// The solves of ALS. DeviceSolver launches this; every parameter has 64 bits.

using Index = long long;

constexpr int THREADS = 256;
constexpr int MAX_LENGTH = 64;  // As in DeviceSolver.java.
constexpr int STRIDE = MAX_LENGTH + 1;
constexpr int BATCH = 24;  // The ratings whose factors are in shared memory at once.

// The lower triangle, and the right side as one more row.
constexpr int MAX_OWN = (MAX_LENGTH * (MAX_LENGTH + 3) / 2 + THREADS - 1) / THREADS;

// A block takes a row of a page: it sums the normal equations, with some of their entries in each
// thread's registers, and solves them by Cholesky's factor. `common` is laid out as Equations.java
// has it. A row whose equations are singular gets NaN.
extern "C" __global__ void __launch_bounds__(THREADS)
    als_solve(const int *starts, const int *sources, const float *ratings, Index firstRow,
              Index endRow, const float *factors, Index length, const double *common,
              Index commonStride, Index implicit, double alpha, double penalty, float *solutions) {
  __shared__ double matrix[STRIDE * STRIDE];
  __shared__ double batch[BATCH][STRIDE];  // Each factor, and then what the right side takes of it.
  __shared__ double weights[BATCH];
  __shared__ int counted;

  int k = length, entries = k * (k + 3) / 2;
  int rowOf[MAX_OWN], columnOf[MAX_OWN];
#pragma unroll
  for (int e = 0; e < MAX_OWN; e++) {
    int i = 0, rest = min(entries - 1, e * THREADS + (int)threadIdx.x);
    while (rest > i) rest -= ++i;
    rowOf[e] = i;
    columnOf[e] = rest;
  }

  for (Index row = firstRow + blockIdx.x; row < endRow; row += gridDim.x) {
    double sums[MAX_OWN] = {};
    if (threadIdx.x == 0) counted = 0;
    for (int first = starts[row], end = starts[row + 1]; first < end; first += BATCH) {
      int count = min(BATCH, end - first);
      __syncthreads();
      for (int i = threadIdx.x; i < count * k; i += THREADS) {
        batch[i / k][i % k] = factors[sources[first + i / k] * length + i % k];
      }
      if (threadIdx.x < count) {
        double rating = ratings[first + threadIdx.x], confidence = alpha * fabs(rating);
        weights[threadIdx.x] = implicit ? confidence : 1;
        batch[threadIdx.x][k] = !implicit ? rating : rating > 0 ? 1 + confidence : 0;
        if (!implicit || rating > 0) atomicAdd(&counted, 1);
      }
      __syncthreads();
#pragma unroll
      for (int e = 0; e < MAX_OWN; e++) {
        for (int t = 0; t < count && e * THREADS + threadIdx.x < entries; t++) {
          sums[e] += (rowOf[e] == k ? 1 : weights[t]) * batch[t][rowOf[e]] * batch[t][columnOf[e]];
        }
      }
    }
#pragma unroll
    for (int e = 0; e < MAX_OWN; e++) {
      int i = rowOf[e], j = columnOf[e];
      if (i < k) sums[e] += common[i * commonStride + j] + (i == j ? counted * penalty : 0);
    }

    // Column j is published before it is scaled, so each step needs one barrier.
    bool singular = false;
    for (int j = 0; j < k; j++) {
#pragma unroll
      for (int e = 0; e < MAX_OWN; e++) {
        if (columnOf[e] == j && e * THREADS + threadIdx.x < entries) {
          matrix[rowOf[e] * STRIDE + j] = sums[e];
        }
      }
      __syncthreads();
      double pivot = matrix[j * STRIDE + j], inverse = 1 / pivot;
      singular |= !(pivot > 0);
#pragma unroll
      for (int e = 0; e < MAX_OWN; e++) {
        if (columnOf[e] > j && e * THREADS < entries) {
          sums[e] -= matrix[rowOf[e] * STRIDE + j] * matrix[columnOf[e] * STRIDE + j] * inverse;
        }
      }
    }

    double rest = threadIdx.x < k ? matrix[k * STRIDE + threadIdx.x] : 0;
    for (int j = k - 1; j >= 0; j--) {
      if (threadIdx.x == j) {
        batch[0][j] = rest / matrix[j * STRIDE + j];
        solutions[row * length + j] = singular ? nanf("") : (float)batch[0][j];
      }
      __syncthreads();
      if (threadIdx.x < j) rest -= batch[0][j] * matrix[j * STRIDE + threadIdx.x];
    }
    __syncthreads();
  }
}
