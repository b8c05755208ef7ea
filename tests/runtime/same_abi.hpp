// Whether one of the probe's declarations is called in the same way as NVIDIA's.
#pragma once

#include "probe/cuda/api.hpp"

#include <cstddef>
#include <type_traits>

namespace abi_check {

template <class T>
concept Defined = requires { sizeof(T); };

template <class Ours, class Real>
constexpr bool same_type() {
    using Complex = gpuenv::probe::cuda::Complex;
    using Memory = gpuenv::probe::cuda::Memory;
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Real>) {
        return same_type<std::remove_cv_t<std::remove_pointer_t<Ours>>,
                         std::remove_cv_t<std::remove_pointer_t<Real>>>();
    } else if constexpr (std::is_enum_v<Real>) {
        return std::is_same_v<Ours, int> && sizeof(Real) == sizeof(int);
    } else if constexpr (std::is_class_v<Real> && !Defined<Real>) {
        return std::is_void_v<Ours>;
    } else if constexpr (std::is_class_v<Real> && std::is_same_v<Ours, Complex>) {
        return sizeof(Real) == sizeof(Complex) && offsetof(Real, x) == offsetof(Complex, x) &&
               offsetof(Real, y) == offsetof(Complex, y) && std::is_same_v<decltype(Real::x), float>;
    } else if constexpr (std::is_class_v<Real> && std::is_same_v<Ours, Memory>) {
        return sizeof(Real) == sizeof(Memory) && offsetof(Real, free) == offsetof(Memory, free) &&
               std::is_same_v<decltype(Real::free), decltype(Memory::free)>;
    } else {
        return std::is_same_v<Ours, Real>;
    }
}

template <class OurResult, class... Ours, class RealResult, class... Reals>
constexpr bool same_call(gpuenv::probe::cuda::Symbol<OurResult(Ours...)> /*ours*/,
                         RealResult (* /*real*/)(Reals...)) {
    if constexpr (sizeof...(Ours) == sizeof...(Reals)) {
        return same_type<OurResult, RealResult>() && (same_type<Ours, Reals>() && ...);
    } else {
        return false;
    }
}

} // namespace abi_check
