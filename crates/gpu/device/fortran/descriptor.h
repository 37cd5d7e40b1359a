/* The part of Flang's runtime that kernels need. This file has Flang 22's descriptors and type tables.
 *
 * Each entry point has the signature with which Flang calls it. Most end with the caller's file and line. */
#pragma once

#include "../machine.h"

#define FLANG(name) _FortranA##name
#define PLACE const char *file, int line
/* For what is slow anyway, and would swell a kernel until the assembler takes minutes. */
#define OUTLINE __attribute__((noinline))

void *malloc(size_t bytes);
void free(void *memory);

typedef struct {
  long lower, extent, stride;
} Dimension;

enum { OTHER, POINTER, ALLOCATABLE };

/* The codes of `ISO_Fortran_binding.h`. Integers and logicals count up by size from the first. */
enum {
  INTEGER_1 = 7, INTEGER_8 = 10, LOGICAL_2 = 13, LOGICAL_8 = 15, REAL_4 = 27, REAL_8, COMPLEX_4 = 34, COMPLEX_8,
  LOGICAL_1 = 39, CHARACTER, DERIVED = 42, CHARACTER_2, CHARACTER_4, NO_TYPE = 255,
};

typedef enum : char { IS_INTEGER, IS_UNSIGNED, IS_REAL, IS_COMPLEX, IS_CHARACTER, IS_LOGICAL, IS_DERIVED } Category;

#define HEADER                                                                                                         \
  char *base;                                                                                                          \
  size_t element_bytes;                                                                                                \
  int version;                                                                                                         \
  unsigned char rank, type, attribute, extra

/* If bit 0 of `extra` is set, an `Addendum` follows the dimensions. */
typedef struct {
  HEADER;
  Dimension dimensions[];
} Descriptor;

typedef struct Type Type;

typedef struct {
  const Type *type;
  long length;
} Addendum;

#define TABLE(rank, addenda)                                                                                           \
  struct {                                                                                                             \
    HEADER;                                                                                                            \
    Dimension dimensions[rank];                                                                                        \
    Addendum addendum[addenda];                                                                                        \
  }

/* Room for any descriptor. */
typedef TABLE(15, 1) AnyDescriptor;

/* A bound or length in a type table. */
typedef struct {
  char genre;
  long value;
} TypeValue;

typedef struct {
  TABLE(0, 0) name;
  enum : char { DATA = 1, POINTER_COMPONENT, ALLOCATABLE_COMPONENT } genre;
  Category category;
  unsigned char kind, rank;
  long offset;
  TypeValue characters;
  TABLE(0, 1) derived;
  TABLE(1, 1) lengths;
  /* A lower and an upper `TypeValue` for each dimension. */
  TABLE(2, 1) bounds;
  const void *initial;
} Component;

typedef struct {
  TABLE(0, 0) name;
  long offset;
  void *initial;
} ProcedureComponent;

struct Type {
  TABLE(1, 1) bindings;
  TABLE(0, 0) name;
  size_t bytes;
  TABLE(0, 1) uninstantiated;
  TABLE(1, 0) kind_parameters, length_parameters;
  TABLE(1, 1) components, procedures, specials;
  unsigned special_set;
  _Bool has_parent, needs_no_initialisation, needs_no_destruction, needs_no_finalisation, has_no_defined_assignment;
};
_Static_assert(sizeof(Component) == 256 && sizeof(Type) == 440);

/* Each works on one object of a derived type; see `derived.c`. */
void __ferry_flang_initialise(const Type *type, char *object);
void __ferry_flang_destroy(const Type *type, char *object);
void __ferry_flang_deepen(const Type *type, char *object);

_Noreturn void FLANG(ReportFatalUserError)(const char *message, PLACE);
int FLANG(CharacterCompareScalar1)(const char *one, const char *other, size_t length, size_t other_length);

/* The device's copy of a table of the host's; any other address as it is. */
const void *__ferry_translate(const void *address) __attribute__((const));

static inline INLINE void require(int holds, const char *message, PLACE) {
  if (!holds)
    FLANG(ReportFatalUserError)(message, file, line);
}

static inline INLINE void require_dim(int dim, int rank, PLACE) {
  require(dim >= 1 && dim <= rank, "`dim` is not one of the array's dimensions", file, line);
}

static inline INLINE int type_code(Category category, int kind) {
  int doublings = __builtin_ctz(kind | 16);
  switch (category) {
  case IS_REAL: return REAL_4 + doublings - 2;
  case IS_COMPLEX: return COMPLEX_4 + doublings - 2;
  case IS_CHARACTER: return doublings ? CHARACTER_2 + doublings - 1 : CHARACTER;
  case IS_LOGICAL: return doublings ? LOGICAL_2 + doublings - 1 : LOGICAL_1;
  case IS_DERIVED: return DERIVED;
  default: return INTEGER_1 + doublings;
  }
}

static inline INLINE int is_character(const Descriptor *array) {
  return array->type == CHARACTER || array->type == CHARACTER_2 || array->type == CHARACTER_4;
}

static inline INLINE Addendum *addendum_of(const Descriptor *array) {
  return array->extra & 1 ? (Addendum *)&array->dimensions[array->rank] : NULL;
}

/* Null for an intrinsic type. */
static inline INLINE const Type *type_of(const Descriptor *array) {
  return addendum_of(array) ? __ferry_translate(addendum_of(array)->type) : NULL;
}

static inline INLINE void set_type(Descriptor *array, int code, size_t element_bytes, const Type *type) {
  array->type = code;
  array->element_bytes = element_bytes;
  if (addendum_of(array))
    addendum_of(array)->type = type;
}

static inline INLINE void take_type(Descriptor *array, const Descriptor *other) {
  set_type(array, other->type, other->element_bytes, type_of(other));
}

/* The distance in array element order between neighbours along `dim`. */
static inline INLINE long step_of(const Descriptor *array, int dim) {
  long step = 1;
  for (int at = 0; at + 1 < dim; at++)
    step *= array->dimensions[at].extent;
  return step;
}

static inline INLINE long count_of(const Descriptor *array) { return step_of(array, array->rank + 1); }

/* Element `number` in array element order. A scalar has its one element at every number. */
static inline INLINE char *element(const Descriptor *array, long number) {
  char *address = array->base;
  for (int at = 0; at < array->rank; at++) {
    Dimension dimension = array->dimensions[at];
    long rest = at + 1 < array->rank ? number / dimension.extent : 0;
    address += (number - rest * dimension.extent) * dimension.stride;
    number = rest;
  }
  return address;
}

#define EACH(number, array) for (long number = 0, count = count_of(array); number < count; number++)

static inline INLINE long integer_at(const Descriptor *array, long number) {
  const void *place = element(array, number);
  size_t bytes = array->element_bytes;
  return bytes == 1 ? *(signed char *)place : bytes == 2 ? *(short *)place : bytes == 4 ? *(int *)place : *(long *)place;
}

/* Every device is little-endian. */
static inline INLINE void set_integer(void *place, size_t bytes, long value) {
  __builtin_memcpy(place, &(__int128){value}, bytes);
}

/* Stores one element where none is alive. A shorter text is padded with blanks. */
static inline INLINE void store(const Descriptor *to, char *place, const char *value, size_t value_bytes) {
  __builtin_memcpy(place, value, MIN(to->element_bytes, value_bytes));
  if (is_character(to)) {
    int width = to->type == CHARACTER ? 1 : to->type == CHARACTER_2 ? 2 : 4;
    for (size_t at = value_bytes; at < to->element_bytes; at++)
      place[at] = at % width ? 0 : ' ';
  }
  if (type_of(to))
    __ferry_flang_deepen(type_of(to), place);
}

static inline INLINE size_t descriptor_bytes(const Descriptor *array) {
  return sizeof *array + array->rank * sizeof(Dimension) + (array->extra & 1) * sizeof(Addendum);
}

static inline INLINE void copy_descriptor(Descriptor *to, const Descriptor *from) {
  __builtin_memcpy(to, from, descriptor_bytes(from));
}

/* Gives the descriptor contiguous storage for its extents; null if the heap is full. */
static inline INLINE char *try_storage(Descriptor *array) {
  size_t bytes = array->element_bytes;
  for (int at = 0; at < array->rank; at++) {
    array->dimensions[at].stride = bytes;
    bytes *= array->dimensions[at].extent;
  }
  return array->base = malloc(bytes);
}

static inline INLINE void give_storage(Descriptor *array) {
  if (!try_storage(array))
    __ferry_gpu_stop("the device's heap has no room for a Fortran array");
}

/* Makes `to` describe a contiguous copy of `from` that shares no allocatable component with it. */
static inline INLINE void duplicate(Descriptor *to, const Descriptor *from) {
  copy_descriptor(to, from);
  give_storage(to);
  EACH(number, from) {
    char *copy = __builtin_memcpy(to->base + number * to->element_bytes, element(from, number), to->element_bytes);
    if (type_of(to))
      __ferry_flang_deepen(type_of(to), copy);
  }
}

static inline INLINE void initialise_each(const Descriptor *array) {
  if (type_of(array))
    EACH(number, array) __ferry_flang_initialise(type_of(array), element(array, number));
}

static inline INLINE void destroy_each(const Descriptor *array) {
  if (type_of(array) && array->base)
    EACH(number, array) __ferry_flang_destroy(type_of(array), element(array, number));
}

static inline INLINE void discard(Descriptor *array) {
  destroy_each(array);
  free(array->base);
  array->base = NULL;
}

static inline INLINE void refuse_finalisation(const Descriptor *array) {
  if (array->base && type_of(array) && !type_of(array)->needs_no_finalisation)
    __ferry_gpu_stop("a GPU cannot call a `final` procedure");
}
