// The histograms of trees. DeviceHistograms launches this; every parameter has 64 bits.

using Index = long long;
using Cell = unsigned long long;

constexpr int WARP = 32;
constexpr int SHARED_CELLS = 6144;  // 48 KiB, which every GPU gives a block.
constexpr int FEW_ROWS = 64;        // Fewer are not worth clearing and adding a shared histogram.

// As in DeviceHistograms.java.
struct Page {
  const unsigned char *bins;
  const double *weights;  // Null if all are 1.
  const double *targets;
};

struct Job {
  int page, slot, first, rows;
};

struct Column {
  int feature;
  int start;  // Of its cells in the whole layout.
  int end;    // Of its cells, if the node's features followed each other.
};

// Shared memory adds 64 bits only by a loop, so this adds the halves, with their carry.
__device__ static void addShared(Cell *cell, Cell term) {
  unsigned *halves = (unsigned *)cell;
  unsigned low = (unsigned)term;
  unsigned before = atomicAdd(halves, low);
  unsigned high = (unsigned)(term >> 32) + (before + low < before);
  if (high) atomicAdd(halves + 1, high);
}

// A block takes a job, a warp a row, and a lane a feature. An entry has a row in its low half, and
// how often it counts in the high. The terms are those of Terms.java, bit for bit.
extern "C" __global__ void tree_histograms(const Page *pages, const Job *jobs, Index jobCount,
                                           const int *entries, const Column *allColumns,
                                           Index columnCount, Index rowBytes, Index wide,
                                           Index classes, Index weighted, double weightScale,
                                           double labelScale, Cell *histogram) {
  __shared__ Cell shared[SHARED_CELLS];
  int cells = (classes ? classes : 2) + weighted;
  int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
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
        int entry = entries[job.first + i];
        int row = entry & 0xffff;
        Index times = entry >> 16;
        double weight = page.weights ? page.weights[row] : 1, target = page.targets[row];
        Cell first = times * (Index)(weight * weightScale);
        Cell labels = times * (Index)(weight * target * labelScale);
        int firstCell = classes ? (int)target : 0;
        const unsigned char *bins = page.bins + row * rowBytes;
        for (int j = from + lane; j < to; j += WARP) {
          int feature = columns[j].feature;
          int bin = wide ? bins[2 * feature] | bins[2 * feature + 1] << 8 : bins[feature];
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
          for (int i = lane; i < columns[j].end - start; i += WARP) {
            Cell sum = shared[start - base + i];
            if (sum) atomicAdd(histogram + columns[j].start + i, sum);
          }
        }
        __syncthreads();
      }
    }
  }
}
