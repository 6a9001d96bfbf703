// The kernels of Moments.java and Gramian.java.

#include "rows.cuh"

constexpr int CHUNK = 256;  // The rows that a thread sums before one atomic addition.

__device__ static Index triangleAt(Index i, Index j) { return i * (i + 1) / 2 + j; }

// Adds each column's weighted values to `sums`, and its weighted squares to `squares`. For dense
// rows, one thread handles one column of a chunk. For sparse rows, one warp handles one row.
extern "C" __global__ void moments_columns(ROWS, const double *weights, double *sums, double *squares) {
  for (Index r = thread() / WARP; starts && r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    for (int at = lane(); at < row.length; at += WARP) {
      double weighted = weights[r] * row.values[at];
      atomicAdd(sums + row.columns[at], weighted);
      atomicAdd(squares + row.columns[at], weighted * row.values[at]);
    }
  }
  Index items = starts ? 0 : (rows + CHUNK - 1) / CHUNK * width;
  for (Index item = thread(); item < items; item += threads()) {
    Index column = item % width, from = item / width * CHUNK, to = min(rows, from + CHUNK);
    double sum = 0, square = 0;
#pragma unroll 4
    for (Index r = from; r < to; r++) {
      double value = values[r * width + column], weighted = weights[r] * value;
      sum += weighted;
      square += weighted * value;
    }
    atomicAdd(sums + column, sum);
    atomicAdd(squares + column, square);
  }
}

// Sums the weights that are at most `most`, and their squares divided by `total`.
extern "C" __global__ void moments_weights(const double *weights, Index rows, double most,
                                           double total, double *sum) {
  double light = 0, squares = 0;
  for (Index r = thread(); r < rows; r += threads()) {
    double weight = weights[r] <= most ? weights[r] : 0;
    light += weight;
    squares += weight * (weight / total);
  }
  addOfWarp(sum, light);
  addOfWarp(sum + 1, squares);
}

// Writes the first `size` of each row's features and label, minus their means, times the square
// root of the row's weight. One warp handles one row.
extern "C" __global__ void moments_centre(ROWS, const double *labels, const double *weights,
                                          Index size, const double *mean, double *centred) {
  for (Index r = thread() / WARP; r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    double *out = centred + r * size, root = sqrt(weights[r]);
    for (Index j = (starts ? 0 : width) + lane(); j < size; j += WARP) {
      out[j] = ((j == width ? labels[r] : 0) - mean[j]) * root;
    }
    __syncwarp();
    for (int at = lane(); at < row.length; at += WARP) {
      out[row.column(at)] = (row.values[at] - mean[row.column(at)]) * root;
    }
  }
}

// Packs the lower triangle of a square matrix, with its diagonal.
extern "C" __global__ void moments_pack(const double *square, Index size, double *triangle) {
  for (Index at = thread(); at < size * size; at += threads()) {
    if (at % size <= at / size) triangle[triangleAt(at / size, at % size)] = square[at];
  }
}

// Adds the product of each pair of a row's stored values and, if `size` includes the label, their
// products with the label. One warp handles one row.
extern "C" __global__ void moments_pairs(ROWS, const double *labels, const double *weights,
                                         Index size, double *triangle) {
  for (Index r = thread() / WARP; r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    for (int a = 1; a < row.length + (size > width); a++) {
      bool label = a == row.length;
      double factor = weights[r] * (label ? labels[r] : row.values[a]);
      double *line = triangle + triangleAt(label ? width : row.column(a), 0);
      for (int b = lane(); b < a && factor != 0; b += WARP) {
        atomicAdd(line + row.column(b), factor * row.values[b]);
      }
    }
  }
}
