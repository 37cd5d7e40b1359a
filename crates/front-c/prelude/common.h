/* Helpers for rewritten C and C++. Like the headers before it, this text uses no preprocessor directive. */

int __ferry_omp_get_num_threads(void);

/* The cleanup of a variable that holds the result of `__ferry_private_alloc`. */
static __inline__ void __ferry_private_release(void **memory) { __ferry_private_free(*memory); }

/* The cleanup of a variable that holds an open data region. */
static __inline__ void __ferry_op_close(void **op) { __ferry_op_end(*op); }
