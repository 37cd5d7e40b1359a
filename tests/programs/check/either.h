/* A faulty test and its corrected twin are one text. The twin defines FIXED. */
#ifdef FIXED
#define FIX(...) __VA_ARGS__
#define EITHER(wrong, right) right
#else
#define FIX(...)
#define EITHER(wrong, right) wrong
#endif
