// With OpenACC's device addresses, each rank passes a value to the next. Then it prints what it was given to run on.
#include <cstdio>
#include <mpi.h>
#include <omp.h>
#include <openacc.h>
#include <sched.h>

int main() {
  int rank, ranks, values[2] = {-1, -1}, threads = 0, strays = 0;
  cpu_set_t given, own;
  sched_getaffinity(0, sizeof given, &given);
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#pragma acc data copyout(values)
  {
#pragma acc serial
    values[0] = 10 + rank;
#pragma acc host_data use_device(values)
    MPI_Sendrecv(values, 1, MPI_INT, (rank + 1) % ranks, 0, values + 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
#pragma omp target parallel map(threads)
#pragma omp single
  threads = omp_get_num_threads();
#pragma omp parallel num_threads(3) private(own) reduction(+ : strays)
  {
    sched_getaffinity(0, sizeof own, &own);
    CPU_OR(&own, &own, &given);
    strays += !CPU_EQUAL(&own, &given);
  }
  printf("%d got=%d devices=%d,%d strays=%d threads=%d cores=%d place=%d\n", rank, values[1], omp_get_default_device(),
         acc_get_device_num(acc_get_device_type()), strays, threads, omp_get_num_procs(), sched_getcpu());
  MPI_Finalize();
}
