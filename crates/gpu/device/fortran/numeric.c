/* The numeric intrinsics that Flang does not expand in line. */
#include "descriptor.h"

#define REALS(Real, kind, f, DIGITS, TINY, powi, powk)                                                                 \
  INLINE Real FLANG(ModReal##kind)(Real value, Real divisor, PLACE) {                                                  \
    require(divisor != 0, "the divisor of `mod` or `modulo` is zero", file, line);                                     \
    return __builtin_fmod##f(value, divisor);                                                                          \
  }                                                                                                                    \
  INLINE Real FLANG(ModuloReal##kind)(Real value, Real divisor, PLACE) {                                               \
    Real rest = FLANG(ModReal##kind)(value, divisor, file, line);                                                      \
    return rest == 0 ? __builtin_copysign##f(0, divisor) : (rest < 0) != (divisor < 0) ? rest + divisor : rest;        \
  }                                                                                                                    \
  INLINE int FLANG(Exponent##kind##_4)(Real value) {                                                                   \
    int exponent;                                                                                                      \
    (void)__builtin_frexp##f(value, &exponent);                                                                        \
    return __builtin_isfinite(value) ? exponent : __INT_MAX__;                                                         \
  }                                                                                                                    \
  INLINE Real FLANG(Fraction##kind)(Real value) {                                                                      \
    return __builtin_isfinite(value) ? __builtin_frexp##f(value, &(int){0}) : value - value;                           \
  }                                                                                                                    \
  INLINE Real FLANG(Scale##kind)(Real value, long by) { return __builtin_ldexp##f(value, MAX(MIN(by, 9999), -9999)); } \
  INLINE Real FLANG(SetExponent##kind)(Real value, long to) {                                                          \
    return FLANG(Scale##kind)(FLANG(Fraction##kind)(value), to);                                                       \
  }                                                                                                                    \
  INLINE Real FLANG(RRSpacing##kind)(Real value) {                                                                     \
    return FLANG(SetExponent##kind)(__builtin_fabs##f(value), DIGITS);                                                 \
  }                                                                                                                    \
  INLINE Real FLANG(Spacing##kind)(Real value) {                                                                       \
    if (!__builtin_isfinite(value))                                                                                    \
      return value - value;                                                                                            \
    return value == 0 ? TINY : MAX(FLANG(Scale##kind)(1, FLANG(Exponent##kind##_4)(value) - DIGITS), TINY);            \
  }                                                                                                                    \
  /* Scaling by a power of two near the largest element is exact, and keeps the squares in range. */                   \
  INLINE Real FLANG(Norm2_##kind)(const Descriptor *array, PLACE, int) {                                               \
    double largest = 0, sum = 0;                                                                                       \
    EACH(number, array) largest = __builtin_fmax(largest, __builtin_fabs(*(Real *)element(array, number)));            \
    int exponent = __builtin_isfinite(largest) ? FLANG(Exponent##kind##_4)(largest) : 0;                               \
    EACH(number, array) {                                                                                              \
      double scaled = __builtin_ldexp(*(Real *)element(array, number), -exponent);                                     \
      sum += scaled * scaled;                                                                                          \
    }                                                                                                                  \
    return __builtin_ldexp(__builtin_sqrt(sum), exponent);                                                             \
  }                                                                                                                    \
  Real _Complex FLANG(powk)(Real _Complex base, long power) {                                                          \
    Real _Complex result = 1;                                                                                          \
    for (long rest = power; rest; rest /= 2, base *= base)                                                             \
      if (rest % 2)                                                                                                    \
        result *= base;                                                                                                \
    return power < 0 ? 1 / result : result;                                                                            \
  }                                                                                                                    \
  Real _Complex FLANG(powi)(Real _Complex base, int power) { return FLANG(powk)(base, power); }

REALS(float, 4, f, __FLT_MANT_DIG__, __FLT_MIN__, cpowi, cpowk)
REALS(double, 8, , __DBL_MANT_DIG__, __DBL_MIN__, zpowi, zpowk)

/* From 26 on `erfc` underflows, and the asymptotic series has converged after these terms. */
double FLANG(ErfcScaled8)(double x) {
  if (x < 26) {
    double square = x * x;
    return __builtin_exp(square) * (1 + __builtin_fma(x, x, -square)) * __builtin_erfc(x);
  }
  double sum = 1;
  for (int odd = 15; odd > 0; odd -= 2)
    sum = 1 - sum * odd / (2 * x * x);
  return sum / x * 0.56418958354775628695;
}

float FLANG(ErfcScaled4)(float x) { return FLANG(ErfcScaled8)(x); }

/* `nearest` signals through these, and a GPU has no floating-point exception flags. */
INLINE int FLANG(MapException)(int exceptions) { return exceptions; }
INLINE void FLANG(feraiseexcept)(int) {}
