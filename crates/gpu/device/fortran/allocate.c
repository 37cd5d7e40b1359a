/* `allocate`, `deallocate` and `move_alloc` on the device's heap, and inquiries about descriptors. */
#include "descriptor.h"

/* The values of `stat=`, which are those of `ISO_Fortran_binding.h`. */
enum { NOT_ALLOCATED = 11, ALREADY_ALLOCATED = 12, NO_MEMORY = 19 };

#define STATUS _Bool has_stat, const Descriptor *message, PLACE

static int failure(int status, const char *reason, STATUS) {
  require(has_stat, reason, file, line);
  if (message)
    for (size_t at = 0; at < message->element_bytes; at++)
      message->base[at] = *reason ? *reason++ : ' ';
  return status;
}

#define FAILURE(status, reason) failure(status, reason, has_stat, message, file, line)

INLINE void FLANG(PointerSetBounds)(Descriptor *array, int at, long lower, long upper) {
  array->dimensions[at].lower = upper < lower ? 1 : lower;
  array->dimensions[at].extent = MAX(upper - lower + 1, 0);
}

INLINE void FLANG(AllocatableSetBounds)(Descriptor *array, int at, long lower, long upper) {
  if (!array->base)
    FLANG(PointerSetBounds)(array, at, lower, upper);
}

INLINE int FLANG(PointerAllocate)(Descriptor *array, STATUS, void *) {
  if (!try_storage(array))
    return FAILURE(NO_MEMORY, "the device's heap has no room for `allocate`");
  initialise_each(array);
  return 0;
}

INLINE int FLANG(AllocatableAllocate)(Descriptor *array, long *, STATUS, void *) {
  if (array->base)
    return FAILURE(ALREADY_ALLOCATED, "`allocate` of what is already allocated");
  return FLANG(PointerAllocate)(array, has_stat, message, file, line, NULL);
}

INLINE int FLANG(AllocatableDeallocate)(Descriptor *array, STATUS) {
  if (!array->base)
    return FAILURE(NOT_ALLOCATED, "`deallocate` of what is not allocated");
  refuse_finalisation(array);
  discard(array);
  return 0;
}

INLINE int FLANG(PointerDeallocate)(Descriptor *array, STATUS) {
  return FLANG(AllocatableDeallocate)(array, has_stat, message, file, line);
}

int FLANG(MoveAlloc)(Descriptor *to, Descriptor *from, const Type *, STATUS) {
  if (to->base != from->base) {
    refuse_finalisation(to);
    discard(to);
    copy_descriptor(to, from);
    from->base = NULL;
  }
  return 0;
}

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
  require(dim >= 1 && dim <= array->rank, "`dim` is not one of the array's dimensions", file, line);
  return array->dimensions[dim - 1];
}

INLINE long FLANG(Size)(const Descriptor *array, PLACE) { return count_of(array); }
INLINE long FLANG(SizeDim)(const Descriptor *array, int dim, PLACE) { return dimension(array, dim, file, line).extent; }

INLINE long FLANG(LboundDim)(const Descriptor *array, int dim, PLACE) {
  Dimension found = dimension(array, dim, file, line);
  return found.extent ? found.lower : 1;
}
