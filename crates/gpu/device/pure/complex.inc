/* <complex.h>, and the helpers that compilers call for `*` and `/`. Those two, `cabs`, `cproj` and `csqrt` treat
 * infinities as C's annex G asks; the others are their textbook formulas. */

#define COMPLEX REAL _Complex
#define MAKE(re, im) __builtin_complex((REAL)(re), (REAL)(im))
#define M(name) NAMED(__builtin_##name)
#define IS_INFINITE(re, im) (__builtin_isinf(re) || __builtin_isinf(im))
#define IS_FINITE(re, im) (__builtin_isfinite(re) && __builtin_isfinite(im))
#define IS_NAN(re, im) (__builtin_isnan(re) && __builtin_isnan(im))
#define TIMES_I(z) MAKE(-__imag__(z), __real__(z))
#define OVER_I(z) MAKE(__imag__(z), -__real__(z))

/* Reduces an infinite value to its direction, and clears the NaNs of any other. */
static INLINE void NAMED(tame)(REAL *re, REAL *im) {
  int infinite = IS_INFINITE(*re, *im);
  *re = M(copysign)(infinite ? __builtin_isinf(*re) != 0 : __builtin_isnan(*re) ? 0 : *re, *re);
  *im = M(copysign)(infinite ? __builtin_isinf(*im) != 0 : __builtin_isnan(*im) ? 0 : *im, *im);
}

COMPLEX MULTIPLY(REAL a, REAL b, REAL c, REAL d) {
  REAL re = a * c - b * d, im = a * d + b * c;
  int infinite = IS_INFINITE(a, b) || IS_INFINITE(c, d) || IS_INFINITE(a * c, b * d) || IS_INFINITE(a * d, b * c);
  if (!IS_NAN(re, im) || !infinite)
    return MAKE(re, im);
  NAMED(tame)(&a, &b);
  NAMED(tame)(&c, &d);
  return MAKE(M(inf)() * (a * c - b * d), M(inf)() * (a * d + b * c));
}

/* Smith's method, which never squares the divisor. */
COMPLEX DIVIDE(REAL a, REAL b, REAL c, REAL d) {
  int flat = M(fabs)(c) >= M(fabs)(d);
  REAL ratio = flat ? d / c : c / d, scale = flat ? c + d * ratio : c * ratio + d;
  REAL re = (flat ? a + b * ratio : a * ratio + b) / scale, im = (flat ? b - a * ratio : b * ratio - a) / scale;
  if (!IS_NAN(re, im))
    return MAKE(re, im);
  if (c == 0 && d == 0)
    return MAKE(M(copysign)(M(inf)(), c) * a, M(copysign)(M(inf)(), c) * b);
  if (IS_INFINITE(a, b) && IS_FINITE(c, d)) {
    NAMED(tame)(&a, &b);
    scale = M(inf)();
  } else if (IS_FINITE(a, b) && IS_INFINITE(c, d)) {
    NAMED(tame)(&c, &d);
    scale = 0;
  } else {
    return MAKE(re, im);
  }
  return MAKE(scale * (a * c + b * d), scale * (b * c - a * d));
}

INLINE REAL NAMED(creal)(COMPLEX z) { return __real__ z; }
INLINE REAL NAMED(cimag)(COMPLEX z) { return __imag__ z; }
INLINE COMPLEX NAMED(conj)(COMPLEX z) { return ~z; }
REAL NAMED(cabs)(COMPLEX z) { return M(hypot)(__real__ z, __imag__ z); }
REAL NAMED(carg)(COMPLEX z) { return M(atan2)(__imag__ z, __real__ z); }

COMPLEX NAMED(cproj)(COMPLEX z) {
  return IS_INFINITE(__real__ z, __imag__ z) ? MAKE(M(inf)(), M(copysign)(0, __imag__ z)) : z;
}

COMPLEX NAMED(csqrt)(COMPLEX z) {
  REAL x = __real__ z, y = __imag__ z;
  if (__builtin_isinf(y) || (x == 0 && y == 0))
    return MAKE(M(fabs)(y), y);
  /* Quartering first keeps the sum finite; values small enough to lose by it cannot overflow. */
  REAL scale = M(fabs)(x) > 1 || M(fabs)(y) > 1 ? 2 : 1, u = x / (scale * scale), v = y / (scale * scale);
  REAL larger = scale * M(sqrt)((M(fabs)(u) + M(hypot)(u, v)) / 2), smaller = M(fabs)(y) / (2 * larger);
  return x >= 0 ? MAKE(larger, M(copysign)(smaller, y)) : MAKE(smaller, M(copysign)(larger, y));
}

COMPLEX NAMED(cexp)(COMPLEX z) {
  REAL length = M(exp)(__real__ z), angle = __imag__ z;
  return MAKE(length * M(cos)(angle), angle == 0 ? angle : length * M(sin)(angle));
}

COMPLEX NAMED(clog)(COMPLEX z) { return MAKE(M(log)(NAMED(cabs)(z)), NAMED(carg)(z)); }

COMPLEX NAMED(cpow)(COMPLEX base, COMPLEX power) {
  return power == 0 ? 1 : base == 0 && __real__ power > 0 ? 0 : NAMED(cexp)(power * NAMED(clog)(base));
}

COMPLEX NAMED(csinh)(COMPLEX z) {
  return MAKE(M(sinh)(__real__ z) * M(cos)(__imag__ z), M(cosh)(__real__ z) * M(sin)(__imag__ z));
}

COMPLEX NAMED(ccosh)(COMPLEX z) {
  return MAKE(M(cosh)(__real__ z) * M(cos)(__imag__ z), M(sinh)(__real__ z) * M(sin)(__imag__ z));
}

/* The addition formula, which stays finite where the hyperbolic sine and cosine do not. */
COMPLEX NAMED(ctanh)(COMPLEX z) {
  REAL x = M(tanh)(__real__ z), y = M(tan)(__imag__ z);
  return MAKE(x, y) / MAKE(1, x * y);
}

/* The inverses use Kahan's formulas, which put the branch cuts where C does. */
COMPLEX NAMED(casin)(COMPLEX z) {
  COMPLEX p = NAMED(csqrt)(MAKE(1 - __real__ z, -__imag__ z)), q = NAMED(csqrt)(MAKE(1 + __real__ z, __imag__ z));
  return MAKE(M(atan2)(__real__ z, __real__(p * q)), M(asinh)(__imag__(~p * q)));
}

COMPLEX NAMED(cacos)(COMPLEX z) {
  COMPLEX p = NAMED(csqrt)(MAKE(1 - __real__ z, -__imag__ z)), q = NAMED(csqrt)(MAKE(1 + __real__ z, __imag__ z));
  return MAKE(2 * M(atan2)(__real__ p, __real__ q), M(asinh)(__imag__(~q * p)));
}

COMPLEX NAMED(cacosh)(COMPLEX z) {
  COMPLEX angle = NAMED(cacos)(z);
  return MAKE(M(fabs)(__imag__ angle), M(copysign)(__real__ angle, __imag__ z));
}

COMPLEX NAMED(catanh)(COMPLEX z) {
  REAL x = __real__ z, y = __imag__ z;
  return MAKE(M(log1p)(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, M(atan2)(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}

#define ROTATED(name, other)                                                                                           \
  COMPLEX NAMED(name)(COMPLEX z) {                                                                                     \
    COMPLEX turned = NAMED(other)(TIMES_I(z));                                                                         \
    return OVER_I(turned);                                                                                             \
  }
ROTATED(csin, csinh)
ROTATED(ctan, ctanh)
ROTATED(casinh, casin)
ROTATED(catan, catanh)

COMPLEX NAMED(ccos)(COMPLEX z) { return NAMED(ccosh)(TIMES_I(z)); }
