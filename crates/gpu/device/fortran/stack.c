/* Where `forall`, `where` and vector subscripts keep values and designators until all have been evaluated. */
#include "descriptor.h"

typedef struct {
  long count, capacity;
  Descriptor **entries;
} Stack;

OUTLINE static void *take(size_t bytes) {
  void *memory = malloc(bytes);
  if (!memory)
    __ferry_gpu_stop("the device's heap has no room for an assignment's temporaries");
  return memory;
}

OUTLINE static Descriptor *push(Stack *stack, const Descriptor *like) {
  if (stack->count == stack->capacity) {
    Descriptor **old = stack->entries;
    stack->capacity = 2 * stack->count + 8;
    stack->entries = __builtin_memcpy(take(stack->capacity * sizeof *old), old, stack->count * sizeof *old);
    free(old);
  }
  return stack->entries[stack->count++] = take(descriptor_bytes(like));
}

Stack *FLANG(CreateDescriptorStack)(PLACE) { return __builtin_memset(take(sizeof(Stack)), 0, sizeof(Stack)); }
void FLANG(PushDescriptor)(Stack *stack, const Descriptor *array) { copy_descriptor(push(stack, array), array); }
void FLANG(DescriptorAt)(Stack *stack, long at, Descriptor *result) { copy_descriptor(result, stack->entries[at]); }

void FLANG(DestroyDescriptorStack)(Stack *stack) {
  while (stack->count)
    free(stack->entries[--stack->count]);
  free(stack->entries);
  free(stack);
}

Stack *FLANG(CreateValueStack)(PLACE) { return FLANG(CreateDescriptorStack)(file, line); }
void FLANG(PushValue)(Stack *stack, const Descriptor *array) { duplicate(push(stack, array), array); }
void FLANG(ValueAt)(Stack *stack, long at, Descriptor *result) { FLANG(DescriptorAt)(stack, at, result); }

void FLANG(DestroyValueStack)(Stack *stack) {
  for (long at = 0; at < stack->count; at++)
    discard(stack->entries[at]);
  FLANG(DestroyDescriptorStack)(stack);
}
