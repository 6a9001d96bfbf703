// The kernels of Busbar's estimators. DeviceRows launches them; every parameter has 64 bits.
//
// Rows are dense if `starts` is null, and else compressed: row r has the values from starts[r] up
// to starts[r + 1]. Every kernel strides over its work, so any number of whole warps will do.

using Index = long long;

#define ROWS const double *values, const int *columns, const Index *starts, Index rows, Index width

constexpr int WARP = 32;
constexpr int TILE = 16;    // The outputs that a thread sums in registers at once.
constexpr int CHUNK = 256;  // The rows that a thread sums before one atomic addition.

// As in Nearest.java.
constexpr double NEAR_TIE = 1e-9;
constexpr double WIDE_ANGLE = 1.0 / 64;

// As in Centres.java.
struct Facts {
  double length, coarseSplitter, fineSplitter, coarse, fine, last;
};

// As in Loss.java.
enum Loss { LOGISTIC, SOFTMAX, HINGE, SQUARED, HUBER };

__device__ static Index thread() { return (Index)blockIdx.x * blockDim.x + threadIdx.x; }
__device__ static Index threads() { return (Index)gridDim.x * blockDim.x; }
__device__ static int lane() { return threadIdx.x % WARP; }

// Gives every lane the sum.
__device__ static double warpSum(double value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, distance);
  }
  return value;
}

struct Row {
  const double *values;
  const int *columns;
  int length;

  __device__ Row(const double *allValues, const int *allColumns, const Index *starts, Index row,
                 Index width) {
    Index start = starts ? starts[row] : row * width;
    values = allValues + start;
    columns = starts ? allColumns + start : nullptr;
    length = starts ? starts[row + 1] - start : width;
  }

  __device__ int column(int at) const { return columns ? columns[at] : at; }
};

extern "C" __global__ void ml_clear(double *sum, Index length) {
  for (Index i = thread(); i < length; i += threads()) sum[i] = 0;
}

// scores[r][k] = row r times the weights of output k, plus its offset. A warp takes a row.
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
          double score = warpSum(sums[k]) + point[outputs * width + first + k];
          if (lane() == 0) scores[r * outputs + first + k] = score;
        }
      }
    }
  }
}

// Replaces a row's scores by the slopes of its loss along them, and returns the loss.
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

// Turns scores into weighted slopes. terms[r] = the slope along the scale, and the loss.
extern "C" __global__ void ml_loss(const double *labels, const double *weights, Index rows,
                                   Index outputs, Index loss, double parameter, double scale,
                                   double *scores, double *terms) {
  for (Index r = thread(); r < rows; r += threads()) {
    double *mine = scores + r * outputs, weight = weights[r];
    double value = toSlopes(loss, mine, outputs, labels[r], parameter, scale);
    terms[2 * r] = loss == HUBER && weight > 0 ? weight * (1 - mine[0] * mine[0]) / 2 : 0;
    terms[2 * r + 1] = weight > 0 ? weight * value : 0;
    for (int k = 0; k < outputs; k++) mine[k] = weight > 0 ? weight * mine[k] : 0;
  }
}

// Gives every lane a row's length.
__device__ static double lengthOf(const Row &row) {
  double squares = 0;
  for (int at = lane(); at < row.length; at += WARP) squares += row.values[at] * row.values[at];
  return sqrt(warpSum(squares));
}

// Rounds to the last bit of a larger power of two.
__device__ static double rounded(double value, double splitter) {
  return __dsub_rn(__dadd_rn(value, splitter), splitter);
}

// Gives every lane the squared distance of a row, times a factor, from a centre. The squares must
// have the bits that Centres.java summed, so the intrinsics keep them from being fused.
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

// Turns scores into what each centre takes of a row, as in Nearest.java. terms[r] = 1, and the
// cost. Without weights, each row counts as 1. The slack follows the facts. A warp takes a row.
extern "C" __global__ void ml_nearest(ROWS, const double *weights, Index count, Index cosine,
                                      const double *centres, const Facts *facts, double *scores,
                                      double *terms) {
  double slack = *(const double *)(facts + count);
  for (Index r = thread() / WARP; r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    double *mine = scores + r * count, factor = 1;
    if (cosine) {
      double length = lengthOf(row);
      factor = 1 / length;
      for (int k = lane(); k < count; k += WARP) mine[k] = 1 + mine[k] / facts[k].length / length;
      __syncwarp();
    }
    double lowest = mine[0];
    int best = 0;
    for (int k = 1; k < count; k++) {
      if (mine[k] < lowest) lowest = mine[best = k];
    }
    double cost = lowest;
    if (!cosine || lowest < WIDE_ANGLE) {
      cost = squaredDistance(row, factor, centres + best * width, facts[best]);
      double close = lowest + slack + NEAR_TIE * cost;
      for (int k = 0, first = best; k < count; k++) {
        if (k == first || mine[k] > close) continue;
        double other = squaredDistance(row, factor, centres + k * width, facts[k]);
        if (other < cost || (other == cost && k < best)) {
          best = k;
          cost = other;
        }
      }
      if (cosine) cost /= 2;
    }
    double weight = weights ? weights[r] : 1, share = weights ? weight * factor : 1;
    __syncwarp();  // Every lane has read the scores.
    for (int k = lane(); k < count; k += WARP) mine[k] = k == best ? share : 0;
    if (lane() < 2) terms[2 * r + lane()] = lane() == 0 ? 1 : weight * cost;
  }
}

// sum[k][j] += the sum over dense rows r of factors[r][k] * values[r][j]. Without factors, it sums
// each column. A thread takes one column of a chunk of rows.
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

// Returns exactly what a + b loses by rounding: Knuth's two-sum.
__device__ static double lostBy(double a, double b) {
  double total = __dadd_rn(a, b), ofB = __dsub_rn(total, a);
  return __dsub_rn(a, __dsub_rn(total, ofB)) + __dsub_rn(b, ofB);
}

// The same, and lost[k][j] += what rounding takes from sum[k][j]. Most factors should be zero.
extern "C" __global__ void ml_add_compensated(const double *values, Index rows, Index width,
                                              Index outputs, const double *factors, double *sum,
                                              double *lost) {
  Index items = (rows + CHUNK - 1) / CHUNK * width;
  for (Index item = thread(); item < items; item += threads()) {
    Index column = item % width, from = item / width * CHUNK;
    Index to = from + CHUNK < rows ? from + CHUNK : rows;
    for (int k = 0; k < outputs; k++) {
      double total = 0, missing = 0;
      for (Index r = from; r < to; r++) {
        double factor = factors ? factors[r * outputs + k] : 1;
        if (factor == 0) continue;
        double term = __dmul_rn(factor, values[r * width + column]);
        missing += lostBy(total, term);
        total += term;
      }
      if (total != 0) missing += lostBy(atomicAdd(sum + k * width + column, total), total);
      if (missing != 0) atomicAdd(lost + k * width + column, missing);
    }
  }
}

// Either of these for compressed rows, as `lost` is null or not. A warp takes a row.
extern "C" __global__ void ml_add_sparse(ROWS, Index outputs, const double *factors, double *sum,
                                         double *lost) {
  for (Index r = thread() / WARP; r < rows; r += threads() / WARP) {
    Row row(values, columns, starts, r, width);
    for (int k = 0; k < outputs; k++) {
      double factor = factors[r * outputs + k];
      for (int at = lane(); at < row.length && factor != 0; at += WARP) {
        Index place = k * width + row.column(at);
        double term = __dmul_rn(factor, row.values[at]);
        if (lost) {
          atomicAdd(lost + place, lostBy(atomicAdd(sum + place, term), term));
        } else {
          atomicAdd(sum + place, term);
        }
      }
    }
  }
}
