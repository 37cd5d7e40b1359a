/* Inquiries about descriptors and dynamic types. */
#include "descriptor.h"

INLINE _Bool FLANG(PointerIsAssociatedWith)(const Descriptor *pointer, const Descriptor *target) {
  if (!target || !pointer->base)
    return pointer->base;
  if (pointer->base != target->base || pointer->rank != target->rank || !count_of(target) || !target->element_bytes)
    return 0;
  for (int at = 0; at < pointer->rank; at++) {
    Dimension one = pointer->dimensions[at], other = target->dimensions[at];
    if (one.extent != other.extent || (one.extent > 1 && one.stride != other.stride))
      return 0;
  }
  return pointer->element_bytes == target->element_bytes;
}

INLINE _Bool FLANG(IsContiguous)(const Descriptor *array) {
  long bytes = array->element_bytes, has_gap = 0;
  for (int at = 0; at < array->rank; at++) {
    has_gap |= array->dimensions[at].extent != 1 && array->dimensions[at].stride != bytes;
    bytes *= array->dimensions[at].extent;
  }
  return !has_gap || !bytes;
}

static INLINE Dimension dimension(const Descriptor *array, int dim, PLACE) {
  require_dim(dim, array->rank, file, line);
  return array->dimensions[dim - 1];
}

INLINE long FLANG(Size)(const Descriptor *array, PLACE) { return count_of(array); }
INLINE long FLANG(SizeDim)(const Descriptor *array, int dim, PLACE) { return dimension(array, dim, file, line).extent; }

INLINE long FLANG(LboundDim)(const Descriptor *array, int dim, PLACE) {
  Dimension found = dimension(array, dim, file, line);
  return found.extent ? found.lower : 1;
}

INLINE _Bool FLANG(IsAssumedSize)(const Descriptor *array) {
  return array->rank && array->dimensions[array->rank - 1].extent == -1;
}

INLINE void FLANG(Shape)(char *result, const Descriptor *array, int kind, PLACE) {
  for (int at = 0; at < array->rank; at++)
    set_integer(result + at * kind, kind, array->dimensions[at].extent);
}

INLINE void FLANG(Lbound)(char *result, const Descriptor *array, int kind, PLACE) {
  for (int at = 0; at < array->rank; at++)
    set_integer(result + at * kind, kind, FLANG(LboundDim)(array, at + 1, file, line));
}

INLINE void FLANG(Ubound)(char *result, const Descriptor *array, int kind, PLACE) {
  for (int at = 0; at < array->rank; at++)
    set_integer(result + at * kind, kind, FLANG(LboundDim)(array, at + 1, file, line) + array->dimensions[at].extent - 1);
}

/* An extended type's first component is its parent. */
INLINE _Bool FLANG(ClassIs)(const Descriptor *object, const Type *ancestor) {
  const Type *type = type_of(object);
  while (type && type != ancestor)
    type = type->has_parent ? (const Type *)((const Component *)type->components.base)->derived.base : NULL;
  return type;
}

INLINE _Bool FLANG(SameTypeAs)(const Descriptor *one, const Descriptor *other) {
  return one->type == other->type && one->type != NO_TYPE && type_of(one) == type_of(other);
}

INLINE _Bool FLANG(ExtendsTypeOf)(const Descriptor *object, const Descriptor *mold) {
  return type_of(mold) ? FLANG(ClassIs)(object, type_of(mold)) : mold->type == NO_TYPE || object->type == mold->type;
}
