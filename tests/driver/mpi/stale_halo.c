// Sends what a kernel wrote and computes with what it receives. With FIXED it updates both buffers.
#include <mpi.h>
#include <stdio.h>

int main(int count, char **words) {
  MPI_Init(&count, &words);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double out[4] = {0}, in[4] = {0}, direct[4] = {0}, sum = 0;
#pragma omp target data map(to : out, in) map(alloc : direct)
  {
#pragma omp target
    for (int i = 0; i < 4; i++) out[i] = i * (rank + 1);
#ifdef FIXED
#pragma omp target update from(out)
#endif
    MPI_Request request;
    MPI_Irecv(in, 4, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(out, 4, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    double one = 1;
    MPI_Allreduce(&one, &in[3], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#ifdef FIXED
#pragma omp target update to(in)
#endif
#pragma omp target data use_device_addr(out, direct)
    MPI_Sendrecv(out, 4, MPI_DOUBLE, 1 - rank, 0, direct, 4, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target map(sum)
    for (int i = 0; i < 4; i++) sum += in[i] + direct[i];
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  printf("%g\n", sum);
  MPI_Finalize();
}
