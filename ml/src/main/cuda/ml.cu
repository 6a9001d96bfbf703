// The kernels of linear models, and the matrix products for hosts without cuBLAS or cuSPARSE.

#include "rows.cuh"

constexpr int TILE = 16;    // The outputs that a thread sums in registers at once.
constexpr int CHUNK = 256;  // The rows that a thread sums before one atomic addition.

// As in Loss.java.
enum Loss { LOGISTIC, SOFTMAX, HINGE, SQUARED, HUBER };

extern "C" __global__ void ml_clear(double *sum, Index length) {
  for (Index i = thread(); i < length; i += threads()) sum[i] = 0;
}

// scores[r][k] = the dot product of row r and the weights of output k. One warp handles one row.
extern "C" __global__ void ml_score(ROWS, Index outputs, const double *point, double *scores) {
  for (Index r = thread() / WARP; r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    for (int first = 0; first < outputs; first += TILE) {
      int count = outputs - first;
      double sums[TILE] = {};
      for (int at = lane(); at < row.length; at += WARP) {
        double value = row.values[at];
        const double *weight = point + first * width + row.column(at);
#pragma unroll
        for (int k = 0; k < TILE; k++) {
          if (k < count) sums[k] += value * weight[k * width];
        }
      }
#pragma unroll
      for (int k = 0; k < TILE; k++) {
        if (k < count) {
          double score = warpSum(sums[k]);
          if (lane() == 0) scores[r * outputs + first + k] = score;
        }
      }
    }
  }
}

// sum[k][j] += the sum over dense rows r of factors[r][k] * values[r][j]. If `factors` is null, it
// sums each column. One thread handles one column of a chunk of rows.
extern "C" __global__ void ml_add_dense(const double *values, Index rows, Index width,
                                        Index outputs, const double *factors, double *sum) {
  Index items = (rows + CHUNK - 1) / CHUNK * width;
  for (Index item = thread(); item < items; item += threads()) {
    Index column = item % width, from = item / width * CHUNK;
    Index to = from + CHUNK < rows ? from + CHUNK : rows;
    for (int first = 0; first < outputs; first += TILE) {
      int count = outputs - first;
      double sums[TILE] = {};
      for (Index r = from; r < to; r++) {
        double value = values[r * width + column];
#pragma unroll
        for (int k = 0; k < TILE; k++) {
          if (k < count) sums[k] += factors ? value * factors[r * outputs + first + k] : value;
        }
      }
#pragma unroll
      for (int k = 0; k < TILE; k++) {
        if (k < count && sums[k] != 0) atomicAdd(sum + (first + k) * width + column, sums[k]);
      }
    }
  }
}

// As ml_add_dense, for sparse rows. One warp handles one row.
extern "C" __global__ void ml_add_sparse(ROWS, Index outputs, const double *factors, double *sum) {
  for (Index r = thread() / WARP; r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    for (int k = 0; k < outputs; k++) {
      double factor = factors[r * outputs + k];
      for (int at = lane(); at < row.length && factor != 0; at += WARP) {
        atomicAdd(sum + k * width + row.column(at), factor * row.values[at]);
      }
    }
  }
}

// Replaces a row's scores by the loss's derivatives with respect to them, and returns the loss.
__device__ static double toSlopes(Index loss, double *scores, int outputs, double label,
                                  double parameter, double scale) {
  double score = scores[0];
  switch (loss) {
    case LOGISTIC: {
      double small = exp(-fabs(score));
      scores[0] = (score >= 0 ? 1 : small) / (1 + small) - label;
      return log1p(small) + fmax(0.0, label > 0 ? -score : score);
    }
    case SOFTMAX: {
      double highest = score, gap = 0, total = 0;
      for (int k = 1; k < outputs; k++) highest = fmax(highest, scores[k]);
      for (int k = 0; k < outputs; k++) {
        if (k == label) gap = highest - scores[k];
        total += scores[k] = exp(scores[k] - highest);
      }
      for (int k = 0; k < outputs; k++) scores[k] = scores[k] / total - (k == label);
      return gap + log(total);
    }
    case HINGE: {
      double sign = 2 * label - 1, shortfall = 1 - sign * score;
      scores[0] = shortfall > 0 ? -sign : 0;
      return fmax(0.0, shortfall);
    }
    case SQUARED:
      scores[0] = score - label * parameter;
      return scores[0] * scores[0] / 2;
    default: {
      double error = score - label;
      double slope = fabs(error) <= scale * parameter ? error / scale : copysign(parameter, error);
      scores[0] = slope;
      return slope * error + scale * (1 - slope * slope) / 2;
    }
  }
}

// Adds the offsets to the scores, and replaces the scores by weighted derivatives. `offsets` and
// `sum` are the parts of LossPass's point and sum that follow the weights.
extern "C" __global__ void ml_loss(const double *labels, const double *weights, Index rows,
                                   Index outputs, Index loss, double parameter,
                                   const double *offsets, double *scores, double *sum) {
  double byScale = 0, total = 0;
  for (Index r = thread(); r - threadIdx.x < rows; r += threads()) {
    double *mine = scores + r * outputs, weight = r < rows ? weights[r] : 0;
    if (weight > 0) {
      for (int k = 0; k < outputs; k++) mine[k] += offsets[k];
      total += weight * toSlopes(loss, mine, outputs, labels[r], parameter, offsets[outputs]);
      if (loss == HUBER) byScale += weight * (1 - mine[0] * mine[0]) / 2;
    }
    for (int k = 0; k < outputs; k++) {
      double slope = weight > 0 ? weight * mine[k] : 0;
      if (r < rows) mine[k] = slope;
      addOfBlock(sum + k, slope);
    }
  }
  addOfBlock(sum + outputs, byScale);
  addOfBlock(sum + outputs + 1, total);
}

// The sums of Residuals.java.
extern "C" __global__ void ml_residuals(const double *labels, const double *weights, Index rows,
                                        double intercept, double centre, const double *scores,
                                        double *sum) {
  for (Index r = thread(); r - threadIdx.x < rows; r += threads()) {
    double weight = r < rows ? weights[r] : 0;
    double label = weight > 0 ? labels[r] : 0, prediction = weight > 0 ? scores[r] + intercept : 0;
    double y = label - centre, p = prediction - centre, error = label - prediction;
    double terms[] = {weight, y, y * y, p, p * p, error * error, fabs(error)};
    addOfBlock(sum, weight > 0);
#pragma unroll
    for (int i = 0; i < 7; i++) addOfBlock(sum + 1 + i, weight > 0 ? weight * terms[i] : 0);
  }
}
