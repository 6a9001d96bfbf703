// Element-wise reductions, target[i] = target[i] op operand[i], with the results that Java gives.
// The script build-ptx compiles it to the reduce.ptx that the jar ships.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

namespace {

// Signed overflow is undefined in C++, where Java wraps.
template <typename T>
__device__ auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value);
  } else {
    return value;
  }
}

#define OPERATOR(Name, expression)        \
  struct Name {                           \
    template <typename T>                 \
    __device__ static T apply(T a, T b) { \
      return static_cast<T>(expression);  \
    }                                     \
  };

OPERATOR(Sum, wrapping(a) + wrapping(b))
OPERATOR(Product, wrapping(a) * wrapping(b))
OPERATOR(And, a & b)
OPERATOR(Or, a | b)
OPERATOR(Xor, a ^ b)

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

// The 16-bit types are computed as floats, as on the CPU.
template <typename T>
using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

template <typename Op, typename T>
__device__ T apply(T a, T b) {
  return static_cast<T>(Op::apply(static_cast<Wide<T>>(a), static_cast<Wide<T>>(b)));
}

template <typename T>
struct alignas(16) Vector {
  static constexpr int kWidth = 16 / sizeof(T);
  T lane[kWidth];
};

// The kernel is memory-bound, so it uses 16-byte loads wherever both sides have the same alignment.
template <typename Op, typename T>
__device__ void reduce(T* target, const T* operand, int64_t count) {
  constexpr int kWidth = Vector<T>::kWidth;
  const int64_t first = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t stride = static_cast<int64_t>(gridDim.x) * blockDim.x;

  const uintptr_t skew = reinterpret_cast<uintptr_t>(target) % 16;
  int64_t head = count;
  if (skew == reinterpret_cast<uintptr_t>(operand) % 16) {
    head = min(count, static_cast<int64_t>((16 - skew) % 16 / sizeof(T)));
  }
  const int64_t vectors = (count - head) / kWidth;

#pragma unroll 1
  for (int64_t i = first; i < head; i += stride) target[i] = apply<Op>(target[i], operand[i]);
  auto* targets = reinterpret_cast<uint4*>(target + head);
  auto* operands = reinterpret_cast<const uint4*>(operand + head);
#pragma unroll 1
  for (int64_t i = first; i < vectors; i += stride) {
    uint4 bits[2] = {targets[i], operands[i]};
    Vector<T> both[2];
    memcpy(both, bits, sizeof(bits));
#pragma unroll
    for (int k = 0; k < kWidth; k++) both[0].lane[k] = apply<Op>(both[0].lane[k], both[1].lane[k]);
    memcpy(bits, both, sizeof(bits[0]));
    targets[i] = bits[0];
  }
#pragma unroll 1
  for (int64_t i = head + vectors * kWidth + first; i < count; i += stride) {
    target[i] = apply<Op>(target[i], operand[i]);
  }
}

template <typename T>
__device__ void divide(T* target, int divisor, int64_t count) {
  const int64_t stride = static_cast<int64_t>(gridDim.x) * blockDim.x;
#pragma unroll 1
  for (int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += stride) {
    target[i] = static_cast<T>(static_cast<Wide<T>>(target[i]) / divisor);
  }
}

// These must match ElementwiseOp and CudaDriver.MAX_COMBINED.
enum Operator { SUM, MIN, MAX, PRODUCT, AND, OR, XOR };
constexpr int kMaxCombined = 32;

struct Addresses {
  uintptr_t operands[kMaxCombined], targets[kMaxCombined];
};

template <typename Op, typename T, int kWidth>
__device__ void applyAll(T (&sum)[kWidth], const T (&more)[kWidth]) {
#pragma unroll
  for (int k = 0; k < kWidth; k++) sum[k] = apply<Op>(sum[k], more[k]);
}

// Reduces sizeof(Bits) bytes at one offset. It reads all operands before it writes any target.
template <typename T, typename Bits>
__device__ __forceinline__ void combineAt(int64_t offset, int op, int divisor, int operands, int targets,
                                          const Addresses& all) {
  constexpr int kWidth = sizeof(Bits) / sizeof(T);
  T sum[kWidth], more[kWidth];
  Bits bits = *reinterpret_cast<const Bits*>(all.operands[0] + offset);
  memcpy(sum, &bits, sizeof(bits));
#pragma unroll 1
  for (int j = 1; j < operands; j++) {
    bits = *reinterpret_cast<const Bits*>(all.operands[j] + offset);
    memcpy(more, &bits, sizeof(bits));
    if (op == SUM) applyAll<Sum>(sum, more);
    if (op == PRODUCT) applyAll<Product>(sum, more);
    if (op == MIN) applyAll<Extreme<true>>(sum, more);
    if (op == MAX) applyAll<Extreme<false>>(sum, more);
    if constexpr (std::is_integral_v<T>) {
      if (op == AND) applyAll<And>(sum, more);
      if (op == OR) applyAll<Or>(sum, more);
      if (op == XOR) applyAll<Xor>(sum, more);
    }
  }
  if (divisor != 1) {
#pragma unroll
    for (int k = 0; k < kWidth; k++) sum[k] = static_cast<T>(static_cast<Wide<T>>(sum[k]) / divisor);
  }
  memcpy(&bits, sum, sizeof(bits));
#pragma unroll 1
  for (int j = 0; j < targets; j++) *reinterpret_cast<Bits*>(all.targets[j] + offset) = bits;
}

// This is memory-bound too, so one kernel for each type selects the operator at run time.
template <typename T>
__device__ __forceinline__ void combine(int64_t count, int op, int divisor, int operands, int targets,
                                        const Addresses& all) {
  constexpr int kWidth = Vector<T>::kWidth;
  const int64_t first = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t stride = static_cast<int64_t>(gridDim.x) * blockDim.x;

  uintptr_t differences = 0;
#pragma unroll 1
  for (int j = 0; j < operands; j++) differences |= all.operands[j] ^ all.operands[0];
#pragma unroll 1
  for (int j = 0; j < targets; j++) differences |= all.targets[j] ^ all.operands[0];
  const int64_t skew = (16 - all.operands[0] % 16) % 16 / sizeof(T);
  const int64_t head = differences % 16 ? count : min(count, skew);
  const int64_t vectors = (count - head) / kWidth;

#pragma unroll 1
  for (int64_t i = first; i < vectors; i += stride) {
    combineAt<T, uint4>((head + i * kWidth) * sizeof(T), op, divisor, operands, targets, all);
  }
#pragma unroll 1
  for (int64_t i = first; i < count - vectors * kWidth; i += stride) {
    combineAt<T, T>((i < head ? i : i + vectors * kWidth) * sizeof(T), op, divisor, operands, targets, all);
  }
}

}  // namespace

#define KERNEL(name, Op, T)                                                     \
  extern "C" __global__ void name(T* target, const T* operand, int64_t count) { \
    reduce<Op>(target, operand, count);                                         \
  }

#define KERNELS(type, T)                                                                       \
  KERNEL(busbar_sum_##type, Sum, T)                                                            \
  KERNEL(busbar_product_##type, Product, T)                                                    \
  KERNEL(busbar_min_##type, Extreme<true>, T)                                                  \
  KERNEL(busbar_max_##type, Extreme<false>, T)                                                 \
  extern "C" __global__ void busbar_divide_##type(T* target, int64_t divisor, int64_t count) { \
    divide(target, static_cast<int>(divisor), count);                                          \
  }                                                                                            \
  extern "C" __global__ void busbar_combine_##type(int64_t count, int64_t op, int64_t divisor, \
                                                   int64_t operands, int64_t targets,          \
                                                   const Addresses all) {                      \
    combine<T>(count, op, divisor, operands, targets, all);                                    \
  }

KERNELS(byte, int8_t)
KERNELS(int, int32_t)
KERNELS(long, int64_t)
KERNELS(half, __half)
KERNELS(bfloat16, __nv_bfloat16)
KERNELS(float, float)
KERNELS(double, double)

KERNEL(busbar_and_byte, And, uint8_t)
KERNEL(busbar_or_byte, Or, uint8_t)
KERNEL(busbar_xor_byte, Xor, uint8_t)
