// The kernels of trees.

#include "rows.cuh"

using Cell = unsigned long long;

constexpr int SHARED_CELLS = 6144;  // 48 KiB, which every GPU gives a block.
constexpr int FEW_ROWS = 64;        // Fewer are not worth clearing and adding a shared histogram.

// As in DevicePages.java and DeviceTrees.java.
struct Page {
  const unsigned char *bins;
  const double *weights;  // Null if all are 1.
  const double *targets;
  int *entries;  // Each has a row in its low half, and how often that counts in the high.
  int *spare;    // As many.
};

struct Split {
  int feature, bin;
  int categories;  // Where the words of those that go left start, or -1.
};

struct Job {
  int page, slot, first, rows;
};

struct Column {
  int feature;
  int start;  // Of its cells in the whole layout.
  int end;    // Of its cells, if the node's features followed each other.
};

__device__ static int binOf(const unsigned char *row, int feature, bool wide) {
  return wide ? row[2 * feature] | row[2 * feature + 1] << 8 : row[feature];
}

// Shared memory adds 64 bits only by a loop, so this adds the halves, with their carry.
__device__ static void addShared(Cell *cell, Cell term) {
  unsigned *halves = (unsigned *)cell;
  unsigned low = (unsigned)term;
  unsigned before = atomicAdd(halves, low);
  unsigned high = (unsigned)(term >> 32) + (before + low < before);
  if (high) atomicAdd(halves + 1, high);
}

// A block takes a job, a warp a row, and a lane a feature. The terms are those of Terms.java, bit
// for bit.
extern "C" __global__ void tree_histograms(const Page *pages, const Job *jobs, Index jobCount,
                                           Index rowBytes, Index wide,
                                           const Column *allColumns, Index columnCount,
                                           Index classes, Index weighted, double weightScale,
                                           double labelScale, Cell *histogram) {
  __shared__ Cell shared[SHARED_CELLS];
  int cells = (classes ? classes : 2) + weighted;
  int warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
  for (Index number = blockIdx.x; number < jobCount; number += gridDim.x) {
    Job job = jobs[number];
    Page page = pages[job.page];
    const Column *columns = allColumns + job.slot * columnCount;
    for (int from = 0, to; from < columnCount; from = to) {
      int base = from ? columns[from - 1].end : 0;
      for (to = from + 1; to < columnCount && columns[to].end - base <= SHARED_CELLS;) to++;
      int length = columns[to - 1].end - base;
      bool direct = length > SHARED_CELLS || job.rows < FEW_ROWS;
      if (!direct) {
        for (int i = threadIdx.x; i < length; i += blockDim.x) shared[i] = 0;
        __syncthreads();
      }

      for (int i = warp; i < job.rows; i += warps) {
        int entry = page.entries[job.first + i];
        int row = entry & 0xffff;
        Index times = entry >> 16;
        double weight = page.weights ? page.weights[row] : 1, target = page.targets[row];
        Cell first = times * (Index)(weight * weightScale);
        Cell labels = times * (Index)(weight * target * labelScale);
        int firstCell = classes ? (int)target : 0;
        const unsigned char *bins = page.bins + row * rowBytes;
        for (int j = from + lane(); j < to; j += WARP) {
          int bin = binOf(bins, columns[j].feature, wide);
          if (direct) {
            Cell *at = histogram + columns[j].start + bin * cells;
            atomicAdd(at + firstCell, first);
            if (!classes) atomicAdd(at + 1, labels);
            if (weighted) atomicAdd(at + cells - 1, (Cell)times);
          } else {
            Cell *at = shared + ((j ? columns[j - 1].end : 0) - base) + bin * cells;
            addShared(at + firstCell, first);
            if (!classes) addShared(at + 1, labels);
            if (weighted) addShared(at + cells - 1, times);
          }
        }
      }

      if (!direct) {
        __syncthreads();
        for (int j = from + warp; j < to; j += warps) {
          int start = j ? columns[j - 1].end : 0;
          for (int i = lane(); i < columns[j].end - start; i += WARP) {
            Cell sum = shared[start - base + i];
            if (sum) atomicAdd(histogram + columns[j].start + i, sum);
          }
        }
        __syncthreads();
      }
    }
  }
}

// Moves the entries that go left to the front, keeps both sides in order, and returns how many
// those are. All threads of the block must call this.
__device__ static int partition(const Page &page, const Job &job, const Split &split,
                                const Cell *words, Index rowBytes, bool wide) {
  __shared__ int ofWarps[THREADS / WARP];
  int *entries = page.entries + job.first, *rights = page.spare + job.first;
  int lefts = 0;
  for (int from = 0; from < job.rows; from += THREADS) {
    int i = from + threadIdx.x, entry = i < job.rows ? entries[i] : 0;
    int bin = binOf(page.bins + (entry & 0xffff) * rowBytes, split.feature, wide);
    bool left = split.categories < 0 ? bin <= split.bin : words[split.categories + bin / 64] >> bin % 64 & 1;
    unsigned votes = __ballot_sync(ALL_LANES, left && i < job.rows);
    if (lane() == 0) ofWarps[threadIdx.x / WARP] = __popc(votes);
    __syncthreads();
    int before = lefts + __popc(votes & ((1u << lane()) - 1));
    for (int warp = 0; warp < THREADS / WARP; warp++) {
      if (warp < threadIdx.x / WARP) before += ofWarps[warp];
      lefts += ofWarps[warp];
    }
    if (i < job.rows) (left ? entries[before] : rights[i - before]) = entry;
    __syncthreads();
  }
  for (int i = threadIdx.x; i < job.rows - lefts; i += THREADS) entries[lefts + i] = rights[i];
  __syncthreads();
  return lefts;
}

// Writes the sums of some entries, as Divider.java lays them out, adding in a fixed order. All
// threads of the block must call this.
__device__ static void sumUp(const Page &page, const int *entries, int count, int classes, double *sums) {
  constexpr int AT_ONCE = 4;
  __shared__ double ofWarps[AT_ONCE][THREADS / WARP];
  int last = classes ? classes : 3;
  for (int first = 0; first <= last; first += AT_ONCE) {
    double own[AT_ONCE] = {};
#pragma unroll 4
    for (int i = threadIdx.x; i < count; i += THREADS) {
      int row = entries[i] & 0xffff, times = entries[i] >> 16;
      double target = page.targets[row], term = times * (page.weights ? page.weights[row] : 1);
#pragma unroll
      for (int c = 0; c < AT_ONCE; c++) {
        own[c] += first + c == last ? times : !classes || target == first + c ? term : 0;
        if (!classes) term *= target;
      }
    }
#pragma unroll
    for (int c = 0; c < AT_ONCE; c++) {
      double sum = warpSum(own[c]);
      if (lane() == 0) ofWarps[c][threadIdx.x / WARP] = sum;
    }
    __syncthreads();
    if (threadIdx.x < AT_ONCE && first + threadIdx.x <= last) {
      double sum = 0;
      for (int warp = 0; warp < THREADS / WARP; warp++) sum += ofWarps[threadIdx.x][warp];
      sums[first + threadIdx.x] = sum;
    }
    __syncthreads();
  }
}

// A block takes a job: a node's whole run in one page. Its result is how many entries went left,
// and the sums of each side.
extern "C" __global__ void tree_divide(const Page *pages, const Job *jobs, Index jobCount,
                                       Index rowBytes, Index wide, const Split *splits,
                                       const Cell *words, Index classes, double *results) {
  int sumCount = classes ? classes + 1 : 4;
  for (Index number = blockIdx.x; number < jobCount; number += gridDim.x) {
    Job job = jobs[number];
    Page page = pages[job.page];
    double *result = results + number * (1 + 2 * sumCount);
    int lefts = partition(page, job, splits[job.slot], words, rowBytes, wide);
    if (threadIdx.x == 0) result[0] = lefts;
    sumUp(page, page.entries + job.first, lefts, classes, result + 1);
    sumUp(page, page.entries + job.first + lefts, job.rows - lefts, classes, result + 1 + sumCount);
  }
}
