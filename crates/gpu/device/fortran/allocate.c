/* `allocate`, `deallocate` and `move_alloc` on the device's heap, and changes to descriptors. */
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

INLINE void FLANG(PointerNullifyDerived)(Descriptor *array, const Type *type, int, int) {
  array->base = NULL;
  set_type(array, type ? DERIVED : NO_TYPE, type ? type->bytes : 0, type);
}

INLINE void FLANG(PointerNullifyIntrinsic)(Descriptor *array, int category, int kind, int, int) {
  array->base = NULL;
  set_type(array, type_code(category, kind), category == IS_COMPLEX ? 2 * kind : kind, NULL);
}

INLINE void FLANG(PointerNullifyCharacter)(Descriptor *array, long length, int kind, int, int) {
  array->base = NULL;
  set_type(array, type_code(IS_CHARACTER, kind), MAX(length, 0) * kind, NULL);
}

/* A length that is not deferred is the mold's already. */
INLINE void FLANG(PointerApplyMold)(Descriptor *array, const Descriptor *mold, int) {
  array->base = NULL;
  take_type(array, mold);
  for (int at = 0; at < mold->rank; at++)
    array->dimensions[at] = mold->dimensions[at];
}

/* An allocatable that has storage is left for `allocate` to refuse. */
#define IF_FREE(name, pointer_name, arguments, ...)                                                                    \
  INLINE void FLANG(name)(Descriptor * array, __VA_ARGS__) {                                                           \
    if (!array->base)                                                                                                  \
      FLANG(pointer_name) arguments;                                                                                   \
  }

IF_FREE(AllocatableSetBounds, PointerSetBounds, (array, at, lower, upper), int at, long lower, long upper)
IF_FREE(AllocatableApplyMold, PointerApplyMold, (array, mold, 0), const Descriptor *mold, int)
IF_FREE(AllocatableInitDerivedForAllocate, PointerNullifyDerived, (array, type, 0, 0), const Type *type, int, int)
IF_FREE(AllocatableInitIntrinsicForAllocate, PointerNullifyIntrinsic, (array, category, kind, 0, 0), int category,
        int kind, int, int)
IF_FREE(AllocatableInitCharacterForAllocate, PointerNullifyCharacter, (array, length, kind, 0, 0), long length, int kind,
        int, int)

INLINE int FLANG(PointerAllocate)(Descriptor *array, STATUS, void *) {
  require(array->type != DERIVED || type_of(array), "a GPU cannot allocate this component of a recursive type", file,
          line);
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

INLINE int FLANG(AllocatableDeallocatePolymorphic)(Descriptor *array, const Type *declared, STATUS) {
  int status = FLANG(AllocatableDeallocate)(array, has_stat, message, file, line);
  FLANG(PointerNullifyDerived)(array, declared, 0, 0);
  return status;
}

INLINE int FLANG(PointerDeallocatePolymorphic)(Descriptor *array, const Type *declared, STATUS) {
  return FLANG(AllocatableDeallocatePolymorphic)(array, declared, has_stat, message, file, line);
}

static INLINE int fill(int status, Descriptor *array, const Descriptor *source, PLACE) {
  if (!status) {
    require(!source->rank || count_of(array) == count_of(source), "`source` has another shape", file, line);
    EACH(number, array) store(array, element(array, number), element(source, number), source->element_bytes);
  }
  return status;
}

INLINE int FLANG(AllocatableAllocateSource)(Descriptor *array, const Descriptor *source, STATUS) {
  return fill(FLANG(AllocatableAllocate)(array, NULL, has_stat, message, file, line, NULL), array, source, file, line);
}

INLINE int FLANG(PointerAllocateSource)(Descriptor *array, const Descriptor *source, STATUS) {
  return fill(FLANG(PointerAllocate)(array, has_stat, message, file, line, NULL), array, source, file, line);
}

/* For an argument of assumed rank. `bounds` keeps the lower ones, or makes them 1, or 0. */
INLINE void FLANG(CopyAndUpdateDescriptor)(Descriptor *to, const Descriptor *from, const Type *type, char attribute,
                                           int bounds) {
  copy_descriptor(to, from);
  to->attribute = attribute;
  if (type) {
    to->extra |= 1;
    set_type(to, DERIVED, type->bytes, type);
  }
  for (int at = 0; bounds && at < to->rank; at++)
    to->dimensions[at].lower = bounds == 1;
}

INLINE void FLANG(PointerAssociate)(Descriptor *pointer, const Descriptor *target) {
  int has_addendum = pointer->extra & 1;
  copy_descriptor(pointer, target);
  pointer->attribute = POINTER;
  pointer->extra |= has_addendum;
  take_type(pointer, target);
}

/* Comes before each use of a Cray pointee. */
INLINE void FLANG(PointerAssociateScalar)(Descriptor *pointee, char *address) { pointee->base = address; }

INLINE void FLANG(PointerAssociateLowerBounds)(Descriptor *pointer, const Descriptor *target, const Descriptor *lower) {
  FLANG(PointerAssociate)(pointer, target);
  for (int at = 0; at < pointer->rank; at++)
    pointer->dimensions[at].lower = pointer->dimensions[at].extent ? integer_at(lower, at) : 1;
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
