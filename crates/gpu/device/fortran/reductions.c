/* The reductions and searches that Flang does not expand in line: mostly those with a `dim` that is not a constant. */
#include "descriptor.h"

/* The elements that give one result, by their numbers in array element order. */
typedef struct {
  long first, step, count;
} Line;

OUTLINE static int is_chosen(const Descriptor *mask, long number) { return !mask || *element(mask, number); }

#define ALONG(number, line, mask)                                                                                      \
  for (long left = line.count, number = line.first; left--; number += line.step)                                       \
    if (is_chosen(mask, number))

/* A `dim` of 0 stands for the whole array. */
OUTLINE static Line line_of(const Descriptor *array, int dim, long result) {
  if (!dim)
    return (Line){0, 1, count_of(array)};
  long step = step_of(array, dim), count = array->dimensions[dim - 1].extent;
  return (Line){result % step + result / step * step * count, step, count};
}

/* Flang has given the result its type. */
OUTLINE static void allocate_reduced(Descriptor *result, const Descriptor *array, int dim, PLACE) {
  require_dim(dim, array->rank, file, line);
  for (int at = 0; at + 1 < array->rank; at++)
    result->dimensions[at] = (Dimension){1, array->dimensions[at + (at + 1 >= dim)].extent};
  give_storage(result);
}

/* A value of any numeric type. An integer is in both of the first two. */
typedef struct {
  long integer;
  double re, im;
} Number;

static int is_integer(const Descriptor *array) { return array->type <= INTEGER_8; }

OUTLINE static Number number_at(const Descriptor *array, long number) {
  const void *place = element(array, number);
  switch (array->type) {
  case REAL_4: return (Number){0, *(float *)place};
  case REAL_8: return (Number){0, *(double *)place};
  case COMPLEX_4: return (Number){0, ((float *)place)[0], ((float *)place)[1]};
  case COMPLEX_8: return (Number){0, ((double *)place)[0], ((double *)place)[1]};
  case INTEGER_1 ... INTEGER_8: return (Number){integer_at(array, number), integer_at(array, number)};
  default: return (Number){*(char *)place != 0, *(char *)place != 0};
  }
}

OUTLINE static void set_number(const Descriptor *array, long number, Number value) {
  void *place = element(array, number);
  switch (array->type) {
  case COMPLEX_4: ((float *)place)[1] = value.im; [[fallthrough]];
  case REAL_4: *(float *)place = value.re; break;
  case COMPLEX_8: ((double *)place)[1] = value.im; [[fallthrough]];
  case REAL_8: *(double *)place = value.re; break;
  default: set_integer(place, array->element_bytes, value.integer);
  }
}

typedef enum { SUM, PRODUCT, AND, OR, XOR } Operation;

/* A logical counts as 0 or 1. */
OUTLINE static Number fold(Operation operation, const Descriptor *array, Line line, const Descriptor *mask) {
  Number all = {operation == AND ? is_integer(array) ? -1 : 1 : operation == PRODUCT, operation == PRODUCT};
  ALONG(number, line, mask) {
    Number one = number_at(array, number);
    unsigned long bits = all.integer;
    switch (operation) {
    case SUM: all = (Number){bits + one.integer, all.re + one.re, all.im + one.im}; break;
    case PRODUCT:
      all = array->type >= COMPLEX_4
                ? (Number){0, all.re * one.re - all.im * one.im, all.re * one.im + all.im * one.re}
                : (Number){bits * one.integer, all.re * one.re};
      break;
    case AND: all.integer &= one.integer; break;
    case OR: all.integer |= one.integer; break;
    case XOR: all.integer ^= one.integer; break;
    }
  }
  return all;
}

OUTLINE static void fold_each(Operation operation, Descriptor *result, const Descriptor *array, int dim, PLACE,
                             const Descriptor *mask) {
  allocate_reduced(result, array, dim, file, line);
  EACH(number, result) set_number(result, number, fold(operation, array, line_of(array, dim, number), mask));
}

#define FOLD(name, operation)                                                                                          \
  INLINE void FLANG(name##Dim)(Descriptor * result, const Descriptor *array, int dim, PLACE, const Descriptor *mask) { \
    fold_each(operation, result, array, dim, file, line, mask);                                                        \
  }
#define WHOLE(name, Integer, operation)                                                                                \
  INLINE Integer FLANG(name)(const Descriptor *array, PLACE, int, const Descriptor *mask) {                            \
    return fold(operation, array, line_of(array, 0, 0), mask).integer;                                                 \
  }
#define BITWISE(name, logical_name, operation)                                                                         \
  FOLD(name, operation)                                                                                                \
  WHOLE(name##1, signed char, operation)                                                                               \
  WHOLE(name##2, short, operation)                                                                                     \
  WHOLE(name##4, int, operation)                                                                                       \
  WHOLE(name##8, long, operation)                                                                                      \
  INLINE _Bool FLANG(logical_name)(const Descriptor *array, PLACE, int) {                                              \
    return fold(operation, array, line_of(array, 0, 0), NULL).integer;                                                 \
  }                                                                                                                    \
  INLINE void FLANG(logical_name##Dim)(Descriptor * result, const Descriptor *array, int dim, PLACE) {                 \
    fold_each(operation, result, array, dim, file, line, NULL);                                                        \
  }

FOLD(Sum, SUM)
FOLD(Product, PRODUCT)
BITWISE(IAll, All, AND)
BITWISE(IAny, Any, OR)
BITWISE(IParity, Parity, XOR)

INLINE void FLANG(CountDim)(Descriptor *result, const Descriptor *array, int dim, int, PLACE) {
  fold_each(SUM, result, array, dim, file, line, NULL);
}

INLINE void FLANG(Norm2Dim)(Descriptor *result, const Descriptor *array, int dim, PLACE) {
  allocate_reduced(result, array, dim, file, line);
  EACH(number, result) {
    Line along = line_of(array, dim, number);
    double length = 0;
    ALONG(at, along, NULL) length = __builtin_hypot(length, number_at(array, at).re);
    set_number(result, number, (Number){0, length});
  }
}

enum { UNORDERED = 2 };

/* The sign of one element's difference from another. */
OUTLINE static int order(const Descriptor *array, long number, const Descriptor *other, long other_number) {
  if (array->type == CHARACTER)
    return FLANG(CharacterCompareScalar1)(element(array, number), element(other, other_number), array->element_bytes,
                                          other->element_bytes);
  Number one = number_at(array, number), two = number_at(other, other_number);
  if (is_integer(array) && is_integer(other))
    return (one.integer > two.integer) - (one.integer < two.integer);
  return one.im != two.im ? UNORDERED : one.re > two.re ? 1 : one.re < two.re ? -1 : one.re == two.re ? 0 : UNORDERED;
}

/* For a `target`, its first occurrence; else the greatest element, or with a negative `sign` the least. */
typedef struct {
  const Descriptor *array, *mask, *target;
  int sign;
  _Bool back;
} Search;

/* The element's number, or -1. A NaN is the answer only if all are. */
OUTLINE static long search(Search wanted, Line line) {
  const Descriptor *array = wanted.array;
  long best = -1;
  ALONG(number, line, wanted.mask) {
    if (wanted.target) {
      if ((best < 0 || wanted.back) && !order(array, number, wanted.target, 0))
        best = number;
    } else if (best < 0 || (order(array, best, array, best) && (wanted.back || !order(array, number, array, number)))) {
      best = number;
    } else {
      int sign = order(array, number, array, best);
      best = sign == wanted.sign || (!sign && wanted.back) ? number : best;
    }
  }
  return best;
}

OUTLINE static void locate(Search wanted, Descriptor *result) {
  const Descriptor *array = wanted.array;
  result->dimensions[0] = (Dimension){1, array->rank};
  give_storage(result);
  long found = search(wanted, line_of(array, 0, 0));
  for (int at = 0; at < array->rank; at++)
    set_number(result, at, (Number){found < 0 ? 0 : found / step_of(array, at + 1) % array->dimensions[at].extent + 1});
}

OUTLINE static void locate_each(Search wanted, Descriptor *result, int dim, PLACE) {
  allocate_reduced(result, wanted.array, dim, file, line);
  EACH(number, result) {
    Line along = line_of(wanted.array, dim, number);
    long found = search(wanted, along);
    set_number(result, number, (Number){found < 0 ? 0 : (found - along.first) / along.step + 1});
  }
}

/* Where there is no element, the value is the type's other extreme. */
OUTLINE static void extreme_each(Search wanted, Descriptor *result, int dim) {
  const Descriptor *array = wanted.array;
  EACH(number, result) {
    long found = search(wanted, line_of(array, dim, number));
    long most = ~0UL >> (65 - 8 * MIN(array->element_bytes, 8));
    double huge = array->type == REAL_4 ? __FLT_MAX__ : __DBL_MAX__;
    if (found >= 0)
      __builtin_memcpy(element(result, number), element(array, found), array->element_bytes);
    else if (array->type == CHARACTER)
      __builtin_memset(element(result, number), wanted.sign > 0 ? 0 : 255, array->element_bytes);
    else
      set_number(result, number, wanted.sign > 0 ? (Number){~most, -huge} : (Number){most, huge});
  }
}

#define OPTIONS PLACE, const Descriptor *mask, _Bool back

#define LOCATION(name, sign)                                                                                           \
  INLINE void FLANG(name)(Descriptor * result, const Descriptor *array, int, OPTIONS) {                                \
    locate((Search){array, mask, NULL, sign, back}, result);                                                           \
  }
#define EXTREME(name, sign)                                                                                            \
  LOCATION(name##locInteger1, sign)                                                                                    \
  LOCATION(name##locInteger2, sign)                                                                                    \
  LOCATION(name##locInteger4, sign)                                                                                    \
  LOCATION(name##locInteger8, sign)                                                                                    \
  LOCATION(name##locReal4, sign)                                                                                       \
  LOCATION(name##locReal8, sign)                                                                                       \
  LOCATION(name##locCharacter, sign)                                                                                   \
  INLINE void FLANG(name##locDim)(Descriptor * result, const Descriptor *array, int, int dim, OPTIONS) {               \
    locate_each((Search){array, mask, NULL, sign, back}, result, dim, file, line);                                     \
  }                                                                                                                    \
  INLINE void FLANG(name##valDim)(Descriptor * result, const Descriptor *array, int dim, PLACE,                        \
                                  const Descriptor *mask) {                                                            \
    result->element_bytes = array->element_bytes;                                                                      \
    allocate_reduced(result, array, dim, file, line);                                                                  \
    extreme_each((Search){array, mask, NULL, sign}, result, dim);                                                      \
  }                                                                                                                    \
  INLINE void FLANG(name##valCharacter)(Descriptor * result, const Descriptor *array, PLACE, const Descriptor *mask) { \
    result->element_bytes = array->element_bytes;                                                                      \
    give_storage(result);                                                                                              \
    extreme_each((Search){array, mask, NULL, sign}, result, 0);                                                        \
  }

EXTREME(Max, 1)
EXTREME(Min, -1)

INLINE void FLANG(Findloc)(Descriptor *result, const Descriptor *array, const Descriptor *target, int, OPTIONS) {
  locate((Search){array, mask, target, 0, back}, result);
}

INLINE void FLANG(FindlocDim)(Descriptor *result, const Descriptor *array, const Descriptor *target, int, int dim,
                              OPTIONS) {
  locate_each((Search){array, mask, target, 0, back}, result, dim, file, line);
}
