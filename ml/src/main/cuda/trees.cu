// The kernels that build histograms and split the rows of tree nodes.

#include "rows.cuh"

using Cell = unsigned long long;

constexpr int SHARED_CELLS = 6144;  // 48 KiB, which every GPU gives a thread block.
constexpr int FEW_ROWS = 64;        // Fewer rows are not worth a histogram in shared memory.
constexpr int AHEAD = 8;            // How many bins a lane loads at once.

// These structs are written by DevicePages.java and DeviceTrees.java.
struct Page {
  const unsigned char *bins;
  const double *weights;  // Null if all are 1.
  const double *targets;
  int *entries;  // Each has a row's index in its low half, and its sample count in the high.
  int *spare;    // Scratch memory of the same size.
};

struct Split {
  int feature, bin;
  int categories;  // Where the bit set of the left categories starts in `words`, or -1.
};

struct Job {
  int page, slot, first, rows;
};

struct Column {
  int feature;
  int start;  // The index of the feature's first cell in the HistogramLayout.
  int cells;
};

__device__ static int binOf(const unsigned char *row, int feature, bool wide) {
  return wide ? row[2 * feature] | row[2 * feature + 1] << 8 : row[feature];
}

// A 64-bit atomic addition in shared memory is a compare-and-swap loop. So this adds the two 32-bit
// halves, with their carry.
__device__ static void addShared(unsigned *lowHalf, int toHighHalf, Cell term) {
  unsigned low = (unsigned)term;
  unsigned before = atomicAdd(lowHalf, low);
  unsigned high = (unsigned)(term >> 32) + (before + low < before);
  if (high) atomicAdd(lowHalf + toHighHalf, high);
}

// One thread block runs one job, a group of features at a time. The features' cells are interleaved
// in shared memory, so the lanes that handle one row, a feature each, have no bank conflicts. The
// terms are bit for bit those of RowContributions.java.
extern "C" __global__ void __launch_bounds__(THREADS)
    tree_histograms(const Page *pages, const Job *jobs, Index jobCount, Index rowBytes, Index wide,
                    const Column *allColumns, Index columnCount, Index mostCells, Index classes,
                    Index weighted, double weightScale, double labelScale, Cell *histogram) {
  __shared__ unsigned shared[2 * SHARED_CELLS];
  int cells = (classes ? classes : 2) + weighted;
  for (Index number = blockIdx.x; number < jobCount; number += gridDim.x) {
    Job job = jobs[number];
    Page page = pages[job.page];
    bool direct = mostCells > SHARED_CELLS || job.rows < FEW_ROWS;
    for (int from = 0, group = WARP; from < columnCount; from += group) {
      while (group / 2 >= columnCount - from || (!direct && group * mostCells > SHARED_CELLS)) group /= 2;
      int place = lane() % group;
      bool active = from + place < columnCount;
      Column column = allColumns[job.slot * columnCount + from + (active ? place : 0)];
      if (!direct) {
        for (int i = threadIdx.x; i < 2 * group * mostCells; i += THREADS) shared[i] = 0;
        __syncthreads();
      }
      auto add = [&](int cell, Cell term) {
        if (direct) {
          atomicAdd(histogram + column.start + cell, term);
        } else {
          addShared(shared + 2 * cell * group + place, group, term);
        }
      };

      // Each lane computes one row's terms, and then the warp goes through those rows together.
      for (int i = threadIdx.x; i - lane() < job.rows; i += THREADS) {
        int ownEntry = i < job.rows ? page.entries[job.first + i] : 0;
        double weight = page.weights ? page.weights[ownEntry & 0xffff] : 1;
        double target = page.targets[ownEntry & 0xffff];
        Cell ownWeight = (ownEntry >> 16) * (Index)(weight * weightScale);
        Cell ownLabel = classes ? (Index)target : (ownEntry >> 16) * (Index)(weight * target * labelScale);
        for (int step = 0; step < group; step += AHEAD) {
          int entries[AHEAD], bins[AHEAD];
#pragma unroll
          for (int a = 0; a < AHEAD; a++) {
            entries[a] = __shfl_sync(ALL_LANES, ownEntry, lane() - place + (step + a) % group);
            bins[a] = binOf(page.bins + (entries[a] & 0xffff) * rowBytes, column.feature, wide);
          }
#pragma unroll
          for (int a = 0; a < AHEAD; a++) {
            int source = lane() - place + (step + a) % group, times = entries[a] >> 16;
            Cell first = __shfl_sync(ALL_LANES, ownWeight, source);
            Cell label = __shfl_sync(ALL_LANES, ownLabel, source);
            if (!active || times == 0 || step + a >= group) continue;
            add(bins[a] * cells + (classes ? (int)label : 0), first);
            if (!classes) add(bins[a] * cells + 1, label);
            if (weighted) add(bins[a] * cells + cells - 1, times);
          }
        }
      }

      if (!direct) {
        __syncthreads();
        for (int cell = threadIdx.x / group; active && cell < column.cells; cell += THREADS / group) {
          const unsigned *halves = shared + 2 * cell * group + place;
          Cell sum = (Cell)halves[group] << 32 | halves[0];
          if (sum) atomicAdd(histogram + column.start + cell, sum);
        }
        __syncthreads();
      }
    }
  }
}

// Partitions a job's entries stably, with those that go left first, and returns how many go left.
// All threads of the block must call this.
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

// Writes the sums of some entries, in the layout of Impurity.java, adding in a fixed order. All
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

// One thread block runs one job: a node's whole range in one page. Its result is the number of
// entries that went left, and then the sums of each side.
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
