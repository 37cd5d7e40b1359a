/* `stop`, fatal errors, and list-directed output to the standard unit.
 *
 * A statement gathers its record and prints it whole, so that threads' lines do not mix. */
#include "descriptor.h"

int printf(const char *format, ...);
size_t strlen(const char *text);

enum { STANDARD_ERROR = 0, STANDARD_OUTPUT = 6, RECORD_BYTES = 1024, DIGITS_BYTES = 21 };

/* The number as text, which ends the buffer. */
OUTLINE static const char *digits_of(long number, char buffer[DIGITS_BYTES]) {
  char *first = buffer + DIGITS_BYTES - 1;
  *first = 0;
  for (long rest = number; rest || !*first; rest /= 10)
    *--first = '0' + __builtin_labs(rest % 10);
  if (number < 0)
    *--first = '-';
  return first;
}

OUTLINE void FLANG(ReportFatalUserError)(const char *message, PLACE) {
  FAIL(file ?: "", ":", digits_of(line, (char[DIGITS_BYTES]){}), ": ", message);
}

/* A kernel has no orderly way to end the program, so even a plain `stop` is an error. */
OUTLINE _Noreturn void FLANG(StopStatement)(int code, _Bool is_error, _Bool) {
  FAIL("the kernel reached ", is_error ? "error stop " : "stop ", digits_of(code, (char[DIGITS_BYTES]){}));
}

OUTLINE _Noreturn void FLANG(StopStatementText)(const char *text, size_t size, _Bool error, _Bool) {
  char ended[256] = {};
  __builtin_memcpy(ended, text, MIN(size, sizeof ended - 1));
  FAIL("the kernel reached ", error ? "error stop: " : "stop: ", ended);
}

_Noreturn void FLANG(Exit)(int code) { FLANG(StopStatement)(code, 0, 0); }
_Noreturn void FLANG(Abort)(void) { FAIL("the kernel called `abort`"); }

typedef struct {
  int length;
  /* Adjacent texts have no blank between them. */
  _Bool after_text;
  char text[RECORD_BYTES];
} Record;

OUTLINE static void end_record(Record *record) {
  record->text[record->length] = 0;
  printf("%s\n", record->text);
  record->length = 0;
}

OUTLINE static void put(Record *record, const char *text, size_t bytes) {
  for (size_t at = 0; at < bytes; at++) {
    if (record->length == RECORD_BYTES - 1)
      end_record(record);
    record->text[record->length++] = text[at];
  }
}

OUTLINE static void put_word(Record *record, const char *word) { put(record, word, strlen(word)); }

/* Starts an item that is no text, in a new record if this one might not hold it. */
OUTLINE static void separate(Record *record) {
  if (record->length > RECORD_BYTES - 64)
    end_record(record);
  put_word(record, " ");
  record->after_text = 0;
}

/* The first `count` digits of a positive number, rounded, and the power of ten that `0.DIGITS` is to be scaled by.
 * The number is kept as the sum of two doubles, so that repeated scaling loses none of them. */
static long leading_digits(double high, int count, int *power) {
  long limit = 1;
  for (int at = 0; at < count; at++)
    limit *= 10;
  double low = 0;
  for (*power = count; high < limit / 10; --*power) {
    double product = high * 10;
    low = __builtin_fma(high, 10, -product) + low * 10;
    high = product;
  }
  for (; high >= limit; ++*power) {
    double quotient = high / 10;
    low = (__builtin_fma(-quotient, 10, high) + low) / 10;
    high = quotient;
  }
  return (long)high + (long)__builtin_rint(high - (long)high + low);
}

/* As `1.5`, `.25` or `1.E+20`, with no trailing zeroes. */
OUTLINE static void put_real(Record *record, double value, int precision) {
  if (!__builtin_isfinite(value))
    return put_word(record, value != value ? "NaN" : value < 0 ? "-Inf" : "+Inf");
  put_word(record, __builtin_signbit(value) ? "-" : "");
  if (value == 0)
    return put_word(record, "0.");
  int power;
  char buffer[DIGITS_BYTES];
  const char *digits = digits_of(leading_digits(__builtin_fabs(value), precision, &power), buffer);
  int count = strlen(digits);
  power += count - precision;
  int is_fixed = power >= 0 && power <= count, whole = is_fixed ? power : 1;
  while (count > whole && digits[count - 1] == '0')
    count--;
  put(record, digits, whole);
  put_word(record, ".");
  put(record, digits + whole, count - whole);
  if (!is_fixed) {
    int exponent = __builtin_abs(power - 1);
    put_word(record, power < 1 ? "E-" : "E+");
    put_word(record, exponent < 10 ? "0" : "");
    put_word(record, digits_of(exponent, buffer));
  }
}

static _Bool output_real(Record *record, double value, int precision) {
  separate(record);
  put_real(record, value, precision);
  return 1;
}

static _Bool output_complex(Record *record, double real, double imaginary, int precision) {
  separate(record);
  put_word(record, "(");
  put_real(record, real, precision);
  put_word(record, ",");
  put_real(record, imaginary, precision);
  put_word(record, ")");
  return 1;
}

#define IO(name) _FortranAio##name
enum { PRECISION_4 = 7, PRECISION_8 = 15 };

/* Defined nowhere, so that a unit that is known to be another is refused when the program is built. */
void IO(BeginOutputToFile)(void);

INLINE Record *IO(BeginExternalListOutput)(int unit, PLACE) {
  int is_standard = unit == STANDARD_OUTPUT || unit == STANDARD_ERROR;
  if (__builtin_constant_p(unit) && !is_standard)
    IO(BeginOutputToFile)();
  require(is_standard, "a GPU can write only to the standard output", file, line);
  Record *record = malloc(sizeof *record);
  require(record != NULL, "the device's heap has no room for a line of output", file, line);
  record->length = record->after_text = 0;
  return record;
}

int IO(EndIoStatement)(Record *record) {
  end_record(record);
  free(record);
  return 0;
}

_Bool IO(OutputAscii)(Record *record, const char *text, size_t bytes) {
  put_word(record, record->after_text ? "" : " ");
  put(record, text, bytes);
  return record->after_text = 1;
}

_Bool IO(OutputInteger64)(Record *record, long value) {
  separate(record);
  put_word(record, digits_of(value, (char[DIGITS_BYTES]){}));
  return 1;
}

_Bool IO(OutputLogical)(Record *record, _Bool value) {
  separate(record);
  put_word(record, value ? "T" : "F");
  return 1;
}

_Bool IO(OutputInteger8)(Record *record, signed char value) { return IO(OutputInteger64)(record, value); }
_Bool IO(OutputInteger16)(Record *record, short value) { return IO(OutputInteger64)(record, value); }
_Bool IO(OutputInteger32)(Record *record, int value) { return IO(OutputInteger64)(record, value); }
_Bool IO(OutputReal32)(Record *record, float value) { return output_real(record, value, PRECISION_4); }
_Bool IO(OutputReal64)(Record *record, double value) { return output_real(record, value, PRECISION_8); }
_Bool IO(OutputComplex32)(Record *record, float re, float im) { return output_complex(record, re, im, PRECISION_4); }
_Bool IO(OutputComplex64)(Record *record, double re, double im) { return output_complex(record, re, im, PRECISION_8); }

_Bool IO(OutputDescriptor)(Record *record, const Descriptor *array) {
  EACH(number, array) {
    const void *item = element(array, number);
    switch (array->type) {
    case INTEGER_1 ... INTEGER_8: IO(OutputInteger64)(record, integer_at(array, number)); break;
    case REAL_4: IO(OutputReal32)(record, *(float *)item); break;
    case REAL_8: IO(OutputReal64)(record, *(double *)item); break;
    case COMPLEX_4: IO(OutputComplex32)(record, ((float *)item)[0], ((float *)item)[1]); break;
    case COMPLEX_8: IO(OutputComplex64)(record, ((double *)item)[0], ((double *)item)[1]); break;
    case LOGICAL_1:
    case LOGICAL_2 ... LOGICAL_8: IO(OutputLogical)(record, *(char *)item); break;
    case CHARACTER: IO(OutputAscii)(record, item, array->element_bytes); break;
    default: __ferry_gpu_stop("a GPU can print only the usual intrinsic types");
    }
  }
  return 1;
}
