/* The parts of <string.h> and <stdlib.h> that need nothing but memory. */
#include "../machine.h"

INLINE void *memcpy(void *to, const void *from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
INLINE void *memmove(void *to, const void *from, size_t bytes) { return __builtin_memmove(to, from, bytes); }
INLINE void *memset(void *to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }

int memcmp(const void *left, const void *right, size_t bytes) {
  for (const unsigned char *a = left, *b = right; bytes--; a++, b++)
    if (*a != *b)
      return *a - *b;
  return 0;
}

int bcmp(const void *left, const void *right, size_t bytes) { return memcmp(left, right, bytes); }

void *memchr(const void *memory, int byte, size_t bytes) {
  for (const unsigned char *at = memory; bytes--; at++)
    if (*at == (unsigned char)byte)
      return (void *)at;
  return NULL;
}

size_t strnlen(const char *text, size_t most) {
  size_t length = 0;
  while (length < most && text[length])
    length++;
  return length;
}

size_t strlen(const char *text) { return strnlen(text, __SIZE_MAX__); }

int strncmp(const char *left, const char *right, size_t most) {
  size_t length = strnlen(left, most);
  return memcmp(left, right, length + (length < most));
}

int strcmp(const char *left, const char *right) { return strncmp(left, right, __SIZE_MAX__); }
char *strchr(const char *text, int character) { return memchr(text, character, strlen(text) + 1); }
char *strcpy(char *to, const char *from) { return memcpy(to, from, strlen(from) + 1); }

char *strncpy(char *to, const char *from, size_t bytes) {
  size_t length = strnlen(from, bytes);
  memset(to + length, 0, bytes - length);
  return memcpy(to, from, length);
}

char *strcat(char *to, const char *from) {
  strcpy(to + strlen(to), from);
  return to;
}

INLINE int abs(int value) { return __builtin_abs(value); }
INLINE long labs(long value) { return __builtin_labs(value); }
INLINE long long llabs(long long value) { return __builtin_llabs(value); }

typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
INLINE div_t div(int top, int bottom) { return (div_t){top / bottom, top % bottom}; }
INLINE ldiv_t ldiv(long top, long bottom) { return (ldiv_t){top / bottom, top % bottom}; }
INLINE ldiv_t lldiv(long top, long bottom) { return ldiv(top, bottom); }

/* What `_FORTIFY_SOURCE` calls instead. The destination's size, which comes last, is not checked. */
INLINE void *__memcpy_chk(void *to, const void *from, size_t bytes, size_t) { return memcpy(to, from, bytes); }
INLINE void *__memmove_chk(void *to, const void *from, size_t bytes, size_t) { return memmove(to, from, bytes); }
INLINE void *__memset_chk(void *to, int byte, size_t bytes, size_t) { return memset(to, byte, bytes); }
char *__strcpy_chk(char *to, const char *from, size_t) { return strcpy(to, from); }
char *__strncpy_chk(char *to, const char *from, size_t bytes, size_t) { return strncpy(to, from, bytes); }
char *__strcat_chk(char *to, const char *from, size_t) { return strcat(to, from); }
