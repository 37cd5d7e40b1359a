/* Functions of <math.h> that are one instruction, or nearly. */

#define UNARY(name)                                                                                                    \
  INLINE REAL NAMED(name)(REAL x) { return NAMED(__builtin_##name)(x); }
#define BINARY(name)                                                                                                   \
  INLINE REAL NAMED(name)(REAL x, REAL y) { return NAMED(__builtin_##name)(x, y); }

UNARY(sqrt)
UNARY(fabs)
UNARY(floor)
UNARY(ceil)
UNARY(trunc)
UNARY(rint)
UNARY(nearbyint)
UNARY(round)
BINARY(fmin)
BINARY(fmax)
BINARY(copysign)

INLINE REAL NAMED(fma)(REAL x, REAL y, REAL z) { return NAMED(__builtin_fma)(x, y, z); }
INLINE long NAMED(lround)(REAL x) { return NAMED(round)(x); }
INLINE long long NAMED(llround)(REAL x) { return NAMED(round)(x); }
INLINE long NAMED(lrint)(REAL x) { return NAMED(rint)(x); }
INLINE long long NAMED(llrint)(REAL x) { return NAMED(rint)(x); }
INLINE REAL NAMED(nan)(const char *) { return __builtin_nan(""); }
INLINE int NAMED(isnan)(REAL x) { return __builtin_isnan(x); }
INLINE int NAMED(isinf)(REAL x) { return __builtin_isinf_sign(x); }
INLINE int NAMED(finite)(REAL x) { return __builtin_isfinite(x); }

#undef UNARY
#undef BINARY
