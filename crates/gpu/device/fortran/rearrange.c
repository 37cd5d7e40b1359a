/* The intrinsics that move elements of any type about, where Flang does not expand them in line. */
#include "descriptor.h"

/* The result's extents are set. */
static INLINE void allocate_like(Descriptor *result, const Descriptor *source) {
  take_type(result, source);
  for (int at = 0; at < result->rank; at++)
    result->dimensions[at].lower = 1;
  give_storage(result);
}

OUTLINE static void take_shape(Descriptor *result, const Descriptor *other) {
  for (int at = 0; at < other->rank; at++)
    result->dimensions[at].extent = other->dimensions[at].extent;
}

OUTLINE static void put(const Descriptor *result, long number, const Descriptor *source, long source_number) {
  store(result, element(result, number), element(source, source_number), source->element_bytes);
}

OUTLINE void FLANG(Spread)(Descriptor *result, const Descriptor *source, int dim, long copies, PLACE) {
  require_dim(dim, source->rank + 1, file, line);
  for (int at = 0; at <= source->rank; at++)
    result->dimensions[at].extent = at + 1 == dim ? MAX(copies, 0) : source->dimensions[at - (at >= dim)].extent;
  allocate_like(result, source);
  long step = step_of(result, dim);
  EACH(number, result) put(result, number, source, number % step + number / (step * copies) * step);
}

OUTLINE void FLANG(Pack)(Descriptor *result, const Descriptor *source, const Descriptor *mask, const Descriptor *vector,
                         PLACE) {
  long chosen = 0, filled = 0;
  EACH(number, source) chosen += *element(mask, number) != 0;
  require(!vector || chosen <= count_of(vector), "the `vector` of `pack` is too short", file, line);
  result->dimensions[0].extent = vector ? count_of(vector) : chosen;
  allocate_like(result, source);
  EACH(number, source) if (*element(mask, number)) put(result, filled++, source, number);
  for (; filled < count_of(result); filled++)
    put(result, filled, vector, filled);
}

OUTLINE void FLANG(Unpack)(Descriptor *result, const Descriptor *vector, const Descriptor *mask, const Descriptor *field,
                           PLACE) {
  take_shape(result, mask);
  allocate_like(result, field);
  long used = 0;
  EACH(number, mask) {
    if (*element(mask, number)) {
      require(used < count_of(vector), "the `vector` of `unpack` is too short", file, line);
      put(result, number, vector, used++);
    } else {
      put(result, number, field, number);
    }
  }
}

OUTLINE void FLANG(Reshape)(Descriptor *result, const Descriptor *source, const Descriptor *shape, const Descriptor *pad,
                            const Descriptor *order, PLACE) {
  for (int at = 0; at < result->rank; at++)
    result->dimensions[at].extent = MAX(integer_at(shape, at), 0);
  allocate_like(result, source);
  long given = count_of(source);
  require(count_of(result) <= given || (pad && count_of(pad)), "`reshape` has too few elements", file, line);
  EACH(number, result) {
    long place = 0, rest = number;
    for (int at = 0; at < result->rank; at++) {
      int dim = order ? integer_at(order, at) : at + 1;
      require_dim(dim, result->rank, file, line);
      place += rest % result->dimensions[dim - 1].extent * step_of(result, dim);
      rest /= result->dimensions[dim - 1].extent;
    }
    number < given ? put(result, place, source, number) : put(result, place, pad, (number - given) % count_of(pad));
  }
}

/* By `shifts`, or by `by` if that is null. Without `is_circular`, the default boundary is zero or blank. */
OUTLINE static void shift(Descriptor *result, const Descriptor *source, const Descriptor *shifts, long by,
                         int is_circular, const Descriptor *boundary, int dim, PLACE) {
  require_dim(dim, source->rank, file, line);
  take_shape(result, source);
  allocate_like(result, source);
  long step = step_of(source, dim), extent = source->dimensions[dim - 1].extent;
  EACH(number, source) {
    long row = number % step + number / (step * extent) * step, at = number / step % extent;
    long from = at + (shifts ? integer_at(shifts, row) : by);
    from = is_circular ? (from % extent + extent) % extent : from;
    if (from >= 0 && from < extent)
      put(result, number, source, number + (from - at) * step);
    else if (boundary)
      put(result, number, boundary, row);
    else
      __builtin_memset(element(result, number), result->type == CHARACTER ? ' ' : 0, result->element_bytes);
  }
}

INLINE void FLANG(Cshift)(Descriptor *result, const Descriptor *source, const Descriptor *shifts, int dim, PLACE) {
  shift(result, source, shifts, 0, 1, NULL, dim, file, line);
}

INLINE void FLANG(CshiftVector)(Descriptor *result, const Descriptor *source, long by, PLACE) {
  shift(result, source, NULL, by, 1, NULL, 1, file, line);
}

INLINE void FLANG(Eoshift)(Descriptor *result, const Descriptor *source, const Descriptor *shifts,
                           const Descriptor *boundary, int dim, PLACE) {
  shift(result, source, shifts, 0, 0, boundary, dim, file, line);
}

INLINE void FLANG(EoshiftVector)(Descriptor *result, const Descriptor *source, long by, const Descriptor *boundary,
                                 PLACE) {
  shift(result, source, NULL, by, 0, boundary, 1, file, line);
}

INLINE void FLANG(TransferSize)(Descriptor *result, const Descriptor *source, const Descriptor *mold, PLACE, long size) {
  if (result->rank)
    result->dimensions[0].extent = MAX(size, 0);
  allocate_like(result, mold);
  size_t room = count_of(result) * result->element_bytes, each = source->element_bytes;
  EACH(number, source) if (number * each < room) {
    __builtin_memcpy(result->base + number * each, element(source, number), MIN(each, room - number * each));
  }
}

INLINE void FLANG(Transfer)(Descriptor *result, const Descriptor *source, const Descriptor *mold, PLACE) {
  size_t bytes = count_of(source) * source->element_bytes, each = MAX(mold->element_bytes, 1);
  FLANG(TransferSize)(result, source, mold, file, line, (bytes + each - 1) / each);
}
