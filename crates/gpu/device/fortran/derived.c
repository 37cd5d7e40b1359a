/* Default initialisation, destruction and deep copies of derived types, by their type tables. */
#include "descriptor.h"

#define CFI_VERSION 20240719

#define EACH_ENTRY(Entry, entry, table)                                                                                \
  for (const Entry *entry = (const Entry *)(table).base, *end = entry + (table).dimensions[0].extent; entry != end;    \
       entry++)

static const Type *derived(const Component *component) { return (const Type *)component->derived.base; }

static size_t element_bytes(const Component *component) {
  switch (component->category) {
  case IS_DERIVED: return derived(component) ? derived(component)->bytes : 0;
  case IS_CHARACTER: return component->kind * component->characters.value;
  case IS_COMPLEX: return 2 * component->kind;
  default: return component->kind;
  }
}

/* The elements of a component that is neither allocatable nor a pointer. */
static long elements(const Component *component) {
  const TypeValue *bounds = (const TypeValue *)component->bounds.base;
  long count = 1;
  for (int at = 0; at < component->rank; at++)
    count *= MAX(bounds[2 * at + 1].value - bounds[2 * at].value + 1, 0);
  return count;
}

static INLINE void visit_nested(const Component *component, char *object, void visit(const Type *, char *)) {
  if (component->genre == DATA && derived(component))
    for (long number = elements(component); number--;)
      visit(derived(component), object + component->offset + number * derived(component)->bytes);
}

/* Describes the component as unallocated or disassociated. */
static void establish(const Component *component, Descriptor *descriptor) {
  int attribute = component->genre == POINTER_COMPONENT ? POINTER : ALLOCATABLE;
  int has_addendum = component->category == IS_DERIVED;
  *descriptor = (Descriptor){
      NULL, element_bytes(component), CFI_VERSION, component->rank, type_code(component->category, component->kind),
      attribute, has_addendum};
  for (int at = 0; at < component->rank; at++)
    descriptor->dimensions[at] = (Dimension){1, 0, descriptor->element_bytes};
  if (has_addendum)
    *(Addendum *)&descriptor->dimensions[component->rank] = (Addendum){derived(component), 0};
}

void __ferry_flang_initialise(const Type *type, char *object) {
  if (type->needs_no_initialisation)
    return;
  if (type->length_parameters.dimensions[0].extent)
    __ferry_gpu_stop("a GPU has no derived types with length parameters");
  EACH_ENTRY(Component, component, type->components) {
    char *place = object + component->offset;
    if (component->genre == DATA && component->initial)
      __builtin_memcpy(place, component->initial, elements(component) * element_bytes(component));
    else if (component->genre == DATA)
      visit_nested(component, object, __ferry_flang_initialise);
    else if (component->initial)
      copy_descriptor((Descriptor *)place, component->initial);
    else
      establish(component, (Descriptor *)place);
  }
  EACH_ENTRY(ProcedureComponent, component, type->procedures)
    *(void **)(object + component->offset) = component->initial;
}

/* Frees the object's allocatable components. */
void __ferry_flang_destroy(const Type *type, char *object) {
  if (type->needs_no_destruction)
    return;
  EACH_ENTRY(Component, component, type->components) {
    if (component->genre == ALLOCATABLE_COMPONENT)
      discard((Descriptor *)(object + component->offset));
    visit_nested(component, object, __ferry_flang_destroy);
  }
}

/* Gives an object that was copied as bytes allocatable components of its own. */
void __ferry_flang_deepen(const Type *type, char *object) {
  if (type->needs_no_destruction)
    return;
  EACH_ENTRY(Component, component, type->components) {
    Descriptor *held = (Descriptor *)(object + component->offset);
    if (component->genre == ALLOCATABLE_COMPONENT && held->base) {
      AnyDescriptor shared;
      copy_descriptor((Descriptor *)&shared, held);
      duplicate(held, (Descriptor *)&shared);
    }
    visit_nested(component, object, __ferry_flang_deepen);
  }
}

/* Allocates the components of a new object that are allocated in `original`. */
static void allocate_like(const Type *type, char *object, const char *original) {
  if (type->needs_no_destruction)
    return;
  EACH_ENTRY(Component, component, type->components) {
    Descriptor *own = (Descriptor *)(object + component->offset);
    const Descriptor *model = (const Descriptor *)(original + component->offset);
    if (component->genre == ALLOCATABLE_COMPONENT && model->base) {
      copy_descriptor(own, model);
      give_storage(own);
      initialise_each(own);
      if (type_of(own))
        EACH(number, own) allocate_like(type_of(own), element(own, number), element(model, number));
    } else if (component->genre == DATA && derived(component)) {
      size_t bytes = derived(component)->bytes;
      for (long number = elements(component); number--;)
        allocate_like(derived(component), (char *)own + number * bytes, (const char *)model + number * bytes);
    }
  }
}

void FLANG(InitializeClone)(const Descriptor *clone, const Descriptor *original, PLACE) {
  if (type_of(clone))
    EACH(number, clone) allocate_like(type_of(clone), element(clone, number), element(original, number));
}

void FLANG(Initialize)(const Descriptor *array, PLACE) { initialise_each(array); }
void FLANG(DestroyWithoutFinalization)(const Descriptor *array) { destroy_each(array); }

void FLANG(Destroy)(const Descriptor *array) {
  refuse_finalisation(array);
  destroy_each(array);
}
