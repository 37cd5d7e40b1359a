// `baselines NAME` runs the benchmark of that name in ../kernels, with its data, timing and check, on the CUDA kernels
// of `kernels.cuh`.
#define SPELLING BY_HAND
#define FOR_GPUS
#include <string.h>

#include "kernels.cuh"

#include "jacobi.h"
#include "nbody.h"

// Each benchmark's `main` gets a namespace of its own.
namespace dot_benchmark {
#include "dot.c"
}
namespace dot_in_cache_benchmark {
#include "dot_in_cache.c"
}
namespace functions_benchmark {
#include "functions.c"
}
namespace histogram_benchmark {
#include "histogram.c"
}
namespace jacobi_benchmark {
#include "jacobi.c"
}
namespace launch_benchmark {
#include "launch.c"
}
namespace mapping_benchmark {
#include "mapping.c"
}
namespace matrix_product_benchmark {
#include "matrix_product.c"
}
namespace modulo_sum_benchmark {
#include "modulo_sum.c"
}
namespace nbody_benchmark {
#include "nbody.c"
}
namespace row_sums_benchmark {
#include "row_sums.c"
}
namespace sparse_benchmark {
#include "sparse.c"
}
namespace stencil_benchmark {
#include "stencil.c"
}
namespace triad_benchmark {
#include "triad.c"
}

#define BENCHMARK(name) {#name, name##_benchmark::main}

static const struct {
  const char *name;
  int (*run)();
} BENCHMARKS[] = {
    BENCHMARK(dot),      BENCHMARK(dot_in_cache), BENCHMARK(functions),      BENCHMARK(histogram),  BENCHMARK(jacobi),
    BENCHMARK(launch),   BENCHMARK(mapping),      BENCHMARK(matrix_product), BENCHMARK(modulo_sum), BENCHMARK(nbody),
    BENCHMARK(row_sums), BENCHMARK(sparse),       BENCHMARK(stencil),        BENCHMARK(triad),
};

int main(int count, char **arguments) {
  for (auto benchmark : BENCHMARKS)
    if (count == 2 && !strcmp(arguments[1], benchmark.name)) return benchmark.run();
  fprintf(stderr, "usage: baselines NAME\n");
  return 2;
}
