/* Assignments and array constructors that Flang does not expand in line. */
#include "descriptor.h"

/* The lowest address of any element, or with `upward` the end of the highest. */
static INLINE const char *edge(const Descriptor *array, int upward) {
  const char *edge = array->base + (upward ? array->element_bytes : 0);
  for (int at = 0; at < array->rank; at++)
    if ((array->dimensions[at].stride > 0) == upward)
      edge += (array->dimensions[at].extent - 1) * array->dimensions[at].stride;
  return edge;
}

static INLINE int same_shape(const Descriptor *to, const Descriptor *from) {
  for (int at = 0; at < from->rank; at++)
    if (to->dimensions[at].extent != from->dimensions[at].extent)
      return 0;
  return 1;
}

/* An allocatable on the left takes the right's shape, and with `takes_length` its length. */
static INLINE void assign(Descriptor *to, const Descriptor *from, int takes_length, PLACE) {
  /* With derived types, the right may lie in an allocatable component of the left. */
  int may_overlap = to->base && (type_of(to) || (edge(to, 0) < edge(from, 1) && edge(from, 0) < edge(to, 1)));
  AnyDescriptor kept;
  if (may_overlap) {
    duplicate((Descriptor *)&kept, from);
    from = (Descriptor *)&kept;
  }
  destroy_each(to);
  size_t bytes = takes_length && is_character(to) ? from->element_bytes : to->element_bytes;
  if (to->attribute == ALLOCATABLE && (!to->base || !same_shape(to, from) || bytes != to->element_bytes)) {
    require(to->base || to->rank == from->rank, "a scalar is assigned to an unallocated array", file, line);
    free(to->base);
    to->element_bytes = bytes;
    for (int at = 0; at < from->rank; at++)
      to->dimensions[at] = from->dimensions[at];
    give_storage(to);
  }
  require(!from->rank || count_of(to) == count_of(from), "the sides of an assignment differ in size", file, line);
  EACH(number, to) store(to, element(to, number), element(from, number), from->element_bytes);
  if (may_overlap)
    discard((Descriptor *)&kept);
}

static INLINE void refuse_procedures(const Descriptor *to) {
  refuse_finalisation(to);
  if (type_of(to) && !type_of(to)->has_no_defined_assignment)
    __ferry_gpu_stop("a GPU cannot call a component's defined assignment");
}

OUTLINE static void assign_derived(Descriptor *to, const Descriptor *from, PLACE) { assign(to, from, 1, file, line); }

INLINE void FLANG(Assign)(Descriptor *to, const Descriptor *from, PLACE) {
  refuse_procedures(to);
  addendum_of(to) ? assign_derived(to, from, file, line) : assign(to, from, 1, file, line);
}

INLINE void FLANG(AssignExplicitLengthCharacter)(Descriptor *to, const Descriptor *from, PLACE) {
  assign(to, from, 0, file, line);
}

/* The left also takes the right's type. */
INLINE void FLANG(AssignPolymorphic)(Descriptor *to, const Descriptor *from, PLACE) {
  AnyDescriptor old;
  copy_descriptor((Descriptor *)&old, to);
  if (to->attribute == ALLOCATABLE && (to->type != from->type || type_of(to) != type_of(from))) {
    refuse_finalisation(to);
    take_type(to, from);
    to->base && !from->rank ? give_storage(to), initialise_each(to) : (void)(to->base = NULL);
  } else {
    old.base = NULL;
  }
  FLANG(Assign)(to, from, file, line);
  discard((Descriptor *)&old);
}

/* The left is a temporary that holds nothing yet. */
INLINE void FLANG(AssignTemporary)(Descriptor *to, const Descriptor *from, PLACE) {
  if (to->base)
    initialise_each(to);
  addendum_of(to) ? assign_derived(to, from, file, line) : assign(to, from, 1, file, line);
}

/* A contiguous copy of an argument, which shares its allocatable components. */
INLINE void FLANG(CopyInAssign)(Descriptor *copy, const Descriptor *array, PLACE) {
  copy_descriptor(copy, array);
  copy->attribute = ALLOCATABLE;
  give_storage(copy);
  EACH(number, array) __builtin_memcpy(element(copy, number), element(array, number), array->element_bytes);
}

/* `array` is null if the argument was only read. */
INLINE void FLANG(CopyOutAssign)(const Descriptor *array, Descriptor *copy, PLACE) {
  if (array)
    EACH(number, array) __builtin_memcpy(element(array, number), element(copy, number), array->element_bytes);
  free(copy->base);
  copy->base = NULL;
}

/* An array constructor whose result is either allocated already, or grows. Flang leaves room for this. */
typedef struct {
  Descriptor *result;
  long filled, capacity;
  _Bool grows, takes_length;
} Constructor;

void FLANG(InitArrayConstructorVector)(Constructor *constructor, Descriptor *result, _Bool takes_length, PLACE) {
  long capacity = result->base ? count_of(result) : 0;
  *constructor = (Constructor){result, 0, capacity, !result->base, takes_length};
  if (constructor->grows)
    result->dimensions[0] = (Dimension){1, 0, result->element_bytes};
}

OUTLINE static void push(Constructor *constructor, const char *value, size_t bytes) {
  Descriptor *result = constructor->result;
  if (constructor->grows && constructor->filled == constructor->capacity) {
    char *old = result->base;
    result->dimensions[0].extent = constructor->capacity = 2 * constructor->filled + 8;
    give_storage(result);
    __builtin_memcpy(result->base, old, constructor->filled * result->element_bytes);
    free(old);
  }
  store(result, element(result, constructor->filled++), value, bytes);
  if (constructor->grows)
    result->dimensions[0].extent = constructor->filled;
}

OUTLINE void FLANG(PushArrayConstructorValue)(Constructor *constructor, const Descriptor *values) {
  if (constructor->takes_length && !constructor->result->base)
    constructor->result->element_bytes = values->element_bytes;
  EACH(number, values) push(constructor, element(values, number), values->element_bytes);
}

void FLANG(PushArrayConstructorSimpleScalar)(Constructor *constructor, const char *value) {
  push(constructor, value, constructor->result->element_bytes);
}
