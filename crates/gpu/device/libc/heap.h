/* What `malloc` and OpenMP's allocators agree on. */
#pragma once
#include "../machine.h"

/* Precedes each allocation, so that `realloc` knows its size and `free` takes aligned ones too. */
typedef struct {
  void *start;
  size_t bytes;
} BlockHeader;

/* In `bytes`: `free` is to give the block back to its allocator. Only Fortran has such blocks, and never resizes them. */
#define FROM_ALLOCATOR ((size_t)1 << 63)

void free(void *memory);
