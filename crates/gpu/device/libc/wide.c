/* Conversions between floating point and 128-bit integers, for `src/lower/wide.rs`. */
#include "../machine.h"

typedef unsigned __int128 Wide;

/* Keeps the top 64 bits, and one more that says whether the rest is zero, so the only rounding is the correct one. */
#define FROM_WIDE(Real)                                                                                                \
  QUERY Real __ferry_gpu_wide_to_##Real(Wide value, int is_signed) {                                                   \
    int negative = is_signed && (__int128)value < 0;                                                                   \
    Wide size = negative ? -value : value;                                                                             \
    int shift = 64 - __builtin_clzg((unsigned long)(size >> 64), 64);                                                  \
    unsigned long top = size >> shift, inexact = (Wide)top << shift != size;                                           \
    Real result = (Real)(top | inexact) * (Real)(1ul << shift / 2) * (Real)(1ul << (shift + 1) / 2);                   \
    return negative ? -result : result;                                                                                \
  }
FROM_WIDE(float)
FROM_WIDE(double)

QUERY Wide __ferry_gpu_double_to_wide(double value) {
  double size = __builtin_fabs(value), high = __builtin_trunc(size * 0x1p-64);
  Wide result = (Wide)(unsigned long)high << 64 | (unsigned long)(size - high * 0x1p64);
  return value < 0 ? -result : result;
}
