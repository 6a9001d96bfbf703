// Element-wise reductions, target[i] = target[i] op operand[i], with the results that Java gives.
// build-ptx, beside this file, compiles it to the reduce.ptx that the jar ships.

#include <cstdint>
#include <type_traits>

namespace {

struct Sum {
  template <typename T>
  __device__ static T apply(T a, T b) {
    if constexpr (std::is_integral_v<T>) {  // Signed overflow is undefined in C++; Java wraps.
      using U = std::make_unsigned_t<T>;
      return static_cast<T>(static_cast<U>(a) + static_cast<U>(b));
    } else {
      return a + b;
    }
  }
};

// CUDA's fmin and fmax drop a NaN; Java keeps it, and puts -0.0 below 0.0.
template <bool kMin>
struct Extreme {
  template <typename T>
  __device__ static T apply(T a, T b) {
    if constexpr (std::is_floating_point_v<T>) {
      if (isnan(a)) return a;
      if (isnan(b)) return b;
      if (a == b) return static_cast<bool>(signbit(a)) == kMin ? a : b;
    }
    return (a < b) == kMin ? a : b;
  }
};

template <typename T>
struct alignas(16) Vector {
  static constexpr int kLanes = 16 / sizeof(T);
  T lane[kLanes];
};

// The kernel is bound by memory, so it moves 16 bytes a load wherever both sides are aligned alike.
template <typename Op, typename T>
__device__ void reduce(T* target, const T* operand, int64_t count) {
  constexpr int kLanes = Vector<T>::kLanes;
  const int64_t first = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t stride = static_cast<int64_t>(gridDim.x) * blockDim.x;

  const uintptr_t skew = reinterpret_cast<uintptr_t>(target) % 16;
  int64_t head = count;
  if (skew == reinterpret_cast<uintptr_t>(operand) % 16) {
    head = min(count, static_cast<int64_t>((16 - skew) % 16 / sizeof(T)));
  }
  const int64_t vectors = (count - head) / kLanes;

  for (int64_t i = first; i < head; i += stride) target[i] = Op::apply(target[i], operand[i]);
  auto* targets = reinterpret_cast<Vector<T>*>(target + head);
  auto* operands = reinterpret_cast<const Vector<T>*>(operand + head);
  for (int64_t i = first; i < vectors; i += stride) {
    Vector<T> a = targets[i];
    const Vector<T> b = operands[i];
#pragma unroll
    for (int k = 0; k < kLanes; k++) a.lane[k] = Op::apply(a.lane[k], b.lane[k]);
    targets[i] = a;
  }
  for (int64_t i = head + vectors * kLanes + first; i < count; i += stride) {
    target[i] = Op::apply(target[i], operand[i]);
  }
}

}  // namespace

#define KERNEL(name, Op, T)                                                    \
  extern "C" __global__ void name(T* target, const T* operand, int64_t count) { \
    reduce<Op>(target, operand, count);                                        \
  }

#define KERNELS(type, T)                      \
  KERNEL(busbar_sum_##type, Sum, T)           \
  KERNEL(busbar_min_##type, Extreme<true>, T) \
  KERNEL(busbar_max_##type, Extreme<false>, T)

KERNELS(int, int32_t)
KERNELS(long, int64_t)
KERNELS(float, float)
KERNELS(double, double)
