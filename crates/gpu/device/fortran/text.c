/* The intrinsics for text of the default kind. */
#include "descriptor.h"

int FLANG(CharacterCompareScalar1)(const char *one, const char *other, size_t length, size_t other_length) {
  for (size_t at = 0; at < MAX(length, other_length); at++) {
    unsigned char left = at < length ? one[at] : ' ', right = at < other_length ? other[at] : ' ';
    if (left != right)
      return left < right ? -1 : 1;
  }
  return 0;
}

/* Each of `count` positions, from the first or the last. */
#define POSITIONS(at, count, back) for (long at = back ? (count) - 1 : 0; at >= 0 && at < (count); at += back ? -1 : 1)

OUTLINE long FLANG(Index1)(const char *text, long length, const char *part, long part_length, _Bool back) {
  POSITIONS(at, length - part_length + 1, back) {
    if (!FLANG(CharacterCompareScalar1)(text + at, part, part_length, part_length))
      return at + 1;
  }
  return 0;
}

/* The position of a character that is in the set, or that is not. */
OUTLINE static long find(const char *text, long length, const char *set, long set_length, _Bool back, _Bool is_in) {
  POSITIONS(at, length, back) {
    if (!FLANG(Index1)(set, set_length, text + at, 1, 0) != is_in)
      return at + 1;
  }
  return 0;
}

INLINE long FLANG(Scan1)(const char *text, long length, const char *set, long set_length, _Bool back) {
  return find(text, length, set, set_length, back, 1);
}

INLINE long FLANG(Verify1)(const char *text, long length, const char *set, long set_length, _Bool back) {
  return find(text, length, set, set_length, back, 0);
}

OUTLINE static void allocate_text(Descriptor *result, const Descriptor *text, size_t length, PLACE) {
  require(text->type == CHARACTER, "a GPU has this intrinsic only for the default kind of character", file, line);
  result->element_bytes = length;
  for (int at = 0; at < text->rank; at++)
    result->dimensions[at] = (Dimension){1, text->dimensions[at].extent};
  give_storage(result);
}

INLINE void FLANG(Trim)(Descriptor *result, const Descriptor *text, PLACE) {
  allocate_text(result, text, find(text->base, text->element_bytes, " ", 1, 1, 0), file, line);
  __builtin_memcpy(result->base, text->base, result->element_bytes);
}

INLINE void FLANG(Repeat)(Descriptor *result, const Descriptor *text, long copies, PLACE) {
  require(copies >= 0, "`repeat` is given a negative count", file, line);
  allocate_text(result, text, copies * text->element_bytes, file, line);
  for (long copy = 0; copy < copies; copy++)
    __builtin_memcpy(result->base + copy * text->element_bytes, text->base, text->element_bytes);
}

/* Rotates each text, so that the blanks at one end come to the other. */
OUTLINE static void adjust(Descriptor *result, const Descriptor *texts, _Bool to_right, PLACE) {
  long length = texts->element_bytes;
  allocate_text(result, texts, length, file, line);
  EACH(number, texts) {
    const char *text = element(texts, number);
    long first = find(text, length, " ", 1, to_right, 0) - !to_right + length;
    for (long at = 0; at < length; at++)
      element(result, number)[at] = text[(first + at) % length];
  }
}

INLINE void FLANG(Adjustl)(Descriptor *result, const Descriptor *texts, PLACE) { adjust(result, texts, 0, file, line); }
INLINE void FLANG(Adjustr)(Descriptor *result, const Descriptor *texts, PLACE) { adjust(result, texts, 1, file, line); }
