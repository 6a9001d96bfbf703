// Element-wise reductions, target[i] = target[i] op operand[i], with the results that Java gives.
// bin/build-ptx compiles it to the reduce.ptx that the jar ships.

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
    for (int k = 0; k < kLanes; k++) both[0].lane[k] = apply<Op>(both[0].lane[k], both[1].lane[k]);
    memcpy(bits, both, sizeof(bits[0]));
    targets[i] = bits[0];
  }
#pragma unroll 1
  for (int64_t i = head + vectors * kLanes + first; i < count; i += stride) {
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
