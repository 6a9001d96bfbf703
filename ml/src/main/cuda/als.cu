// The kernel that builds and solves the normal equations of ALS.

#include "rows.cuh"

constexpr int MAX_LENGTH = 64;  // MAX_FACTORS in DeviceAlsSolver.java.
constexpr int STRIDE = MAX_LENGTH + 1;
constexpr int BATCH = 24;  // How many ratings' factors are in shared memory at once.

// The most entries that a thread sums. The entries are the lower triangle, and the right-hand side
// as one more row.
constexpr int MAX_OWN = (MAX_LENGTH * (MAX_LENGTH + 3) / 2 + THREADS - 1) / THREADS;

// As DeviceAlsSolver.java writes it.
struct Job {
  int first, end;  // The range of its ratings.
  int result;      // The index of its solution; or if negative, the complement of its part's index.
};

// One thread block runs one job. It sums the normal equations, with some of their entries in each
// thread's registers. For a whole row it solves them by Cholesky, and writes NaN if they are
// singular. For a part of a row it writes the sums, and then the number of ratings that scale the
// regularization. `common` has the sums that every row starts from, in the layout of
// AlsNormalEquations.java.
extern "C" __global__ void __launch_bounds__(THREADS)
    als_solve(const Job *jobs, Index jobCount, const int *sources, const float *ratings,
              const float *factors, Index length, const double *common, Index commonStride,
              Index implicit, double alpha, double penalty, float *solutions, double *parts) {
  __shared__ double matrix[STRIDE * STRIDE];
  __shared__ double batch[BATCH][STRIDE];  // Each factor, then its right-hand-side multiplier.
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

  for (Index number = blockIdx.x; number < jobCount; number += gridDim.x) {
    Job job = jobs[number];
    double sums[MAX_OWN] = {};
    if (threadIdx.x == 0) counted = 0;
    for (int first = job.first; first < job.end; first += BATCH) {
      int count = min(BATCH, job.end - first);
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
    if (job.result < 0) {
      double *part = parts + ~job.result * (entries + 1LL);
#pragma unroll
      for (int e = 0; e < MAX_OWN; e++) {
        if (e * THREADS + threadIdx.x < entries) part[e * THREADS + threadIdx.x] = sums[e];
      }
      if (threadIdx.x == 0) part[entries] = counted;
      continue;
    }
#pragma unroll
    for (int e = 0; e < MAX_OWN; e++) {
      int i = rowOf[e], j = columnOf[e];
      if (i < k) sums[e] += common[i * commonStride + j] + (i == j ? counted * penalty : 0);
    }

    // Column j goes to shared memory before it is scaled, so each step needs only one barrier.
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
        solutions[job.result * length + j] = singular ? nanf("") : (float)batch[0][j];
      }
      __syncthreads();
      if (threadIdx.x < j) rest -= batch[0][j] * matrix[j * STRIDE + threadIdx.x];
    }
    __syncthreads();
  }
}
