// The kernels of k-means.

#include "rows.cuh"

constexpr int SPAN = 8192;  // A thread block collects one cluster's rows among this many.

// As in NearestCentroid.java.
constexpr double NEAR_TIE = 1e-9;
constexpr double WIDE_ANGLE = 1.0 / 64;

// A centroid's norms, as Centroids.java lays them out.
struct Facts {
  double length, coarseSplitter, fineSplitter, coarse, fine, last;
};

// Returns a row's Euclidean length, to every lane of the warp.
__device__ static double lengthOf(const Row &row) {
  double squares = 0;
  for (int at = lane(); at < row.length; at += WARP) squares += row.values[at] * row.values[at];
  return sqrt(warpSum(squares));
}

// Rounds a value to a multiple of the ulp of `splitter`, which is a larger power of two.
__device__ static double rounded(double value, double splitter) {
  return __dsub_rn(__dadd_rn(value, splitter), splitter);
}

// Returns, to every lane of the warp, the squared distance between a centroid and a row that is
// scaled by `factor`. The squares must be bit for bit those that Centroids.java summed, so
// intrinsics keep the compiler from fusing them into FMAs.
__device__ static double squaredDistance(const Row &row, double factor, const double *centre,
                                         const Facts &facts) {
  double squares = 0, coarse = 0, fine = 0, last = 0;
  for (int at = lane(); at < row.length; at += WARP) {
    double coordinate = centre[row.column(at)], away = row.values[at] * factor - coordinate;
    squares += away * away;
    if (row.columns) {
      double square = __dmul_rn(coordinate, coordinate);
      double high = rounded(square, facts.coarseSplitter), low = __dsub_rn(square, high);
      double middle = rounded(low, facts.fineSplitter);
      coarse += high;
      fine += middle;
      last += low - middle;
    }
  }
  squares = warpSum(squares);
  if (!row.columns) return squares;
  double lacking = (facts.coarse - warpSum(coarse)) + (facts.fine - warpSum(fine));
  return squares + fmax(0.0, lacking + (facts.last - warpSum(last)));
}

// Finds each row's nearest centroid as NearestCentroid.java does. It writes the centroid to
// `chosen`, the factor by which the row is added to its cluster to `shares`, and its cost to
// `costs`. If `weights` is null, each row has weight 1. `offsets` is followed by the norms and the
// slack. `totals` gets the number of rows and their cost. One warp handles one row.
extern "C" __global__ void clusters_nearest(ROWS, const double *weights, Index count, Index cosine,
                                            const double *centres, const double *offsets,
                                            const double *scores, int *chosen, double *shares,
                                            double *costs, double *totals) {
  const Facts *facts = (const Facts *)(offsets + count);
  double slack = *(const double *)(facts + count), seen = 0, total = 0;
  for (Index r = thread() / WARP; r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    double length = cosine ? lengthOf(row) : 1, factor = 1 / length;
    auto scoreOf = [&](int k) {
      double score = scores[r * count + k] + offsets[k];
      return cosine ? 1 + score / facts[k].length / length : score;
    };

    double lowest = scoreOf(0);
    int best = 0;
    for (int k = lane(); k < count; k += WARP) {
      double score = scoreOf(k);
      if (score < lowest) lowest = score, best = k;
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
      double score = __shfl_xor_sync(ALL_LANES, lowest, distance);
      int k = __shfl_xor_sync(ALL_LANES, best, distance);
      if (score < lowest || (score == lowest && k < best)) lowest = score, best = k;
    }

    double cost = lowest;
    if (!cosine || lowest < WIDE_ANGLE) {
      cost = squaredDistance(row, factor, centres + best * width, facts[best]);
      double close = lowest + slack + NEAR_TIE * cost;
      for (int from = 0, first = best; from < count; from += WARP) {
        int own = from + lane();
        unsigned ties = __ballot_sync(ALL_LANES, own < count && own != first && scoreOf(own) <= close);
        for (; ties; ties &= ties - 1) {
          int k = from + __ffs(ties) - 1;
          double other = squaredDistance(row, factor, centres + k * width, facts[k]);
          if (other < cost || (other == cost && k < best)) cost = other, best = k;
        }
      }
      if (cosine) cost /= 2;
    }
    if (lane() == 0) {
      chosen[r] = best;
      shares[r] = weights ? weights[r] * factor : 1;
      costs[r] = cost;
      seen++;
      total += weights ? weights[r] * cost : cost;
    }
  }
  if (seen > 0) {
    atomicAdd(totals, seen);
    atomicAdd(totals + 1, total);
  }
}

// Returns the exact rounding error of a + b, by Knuth's two-sum.
__device__ static double lostBy(double a, double b) {
  double total = __dadd_rn(a, b), ofB = __dsub_rn(total, a);
  return __dsub_rn(a, __dsub_rn(total, ofB)) + __dsub_rn(b, ofB);
}

// Adds `term` to sum[at], and that addition's rounding error plus `missing` to lost[at].
__device__ static void addCompensated(double *sum, double *lost, Index at, double term, double missing) {
  if (term != 0) missing += lostBy(atomicAdd(sum + at, term), term);
  if (missing != 0) atomicAdd(lost + at, missing);
}

// Adds each dense row times its share to its cluster's sum, and the share to the cluster's weight,
// at sum[sharesAt + cluster]. With a width of 0 it adds only the weights. A thread block first
// lists one cluster's rows in a span, so that it can sum them in registers.
extern "C" __global__ void clusters_add_dense(const double *values, Index rows, Index width,
                                              Index count, const int *chosen, const double *shares,
                                              Index sharesAt, double *sum, double *lost) {
  __shared__ unsigned short members[SPAN];
  __shared__ int size;
  int across = min((Index)THREADS, width + 1), down = THREADS / across;
  for (Index job = blockIdx.x; job < (rows + SPAN - 1) / SPAN * count; job += gridDim.x) {
    Index cluster = job % count, first = job / count * SPAN;
    if (threadIdx.x == 0) size = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < SPAN && first + i < rows; i += THREADS) {
      if (chosen[first + i] == cluster) members[atomicAdd(&size, 1)] = i;
    }
    __syncthreads();
    int line = threadIdx.x / across;
    for (Index j = threadIdx.x % across; j <= width && line < down; j += across) {
      double total = 0, missing = 0;
#pragma unroll 4
      for (int i = line; i < size; i += down) {
        Index r = first + members[i];
        double term = __dmul_rn(shares[r], j < width ? values[r * width + j] : 1);
        missing += lostBy(total, term);
        total += term;
      }
      addCompensated(sum, lost, j < width ? cluster * width + j : sharesAt + cluster, total, missing);
    }
    __syncthreads();
  }
}

// Adds each sparse row times its share to its cluster's sum. One warp handles one row.
extern "C" __global__ void clusters_add_sparse(ROWS, const int *chosen, const double *shares,
                                               double *sum, double *lost) {
  for (Index r = thread() / WARP; r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    for (int at = lane(); at < row.length; at += WARP) {
      double term = __dmul_rn(shares[r], row.values[at]);
      addCompensated(sum, lost, chosen[r] * width + row.column(at), term, 0);
    }
  }
}
