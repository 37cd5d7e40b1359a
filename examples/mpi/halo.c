// Diffusion on a torus, cut into one strip of rows for each MPI rank, in OpenMP. The strips stay on the devices, and
// MPI takes their edge rows straight from device memory. On a GPU that needs an MPI built with CUDA support.
//
//   OMPI_CC=ferrycc mpicc -O2 -fopenmp halo.c -lm -o halo
//   mpirun -n 2 ./halo
//
// The field starts as one wave, which keeps its shape and fades by a known factor, so the result can be checked.
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 96, STEPS = 100 };

static double wave(int row, int column) { return cos(2 * M_PI * (row + column) / N); }

// Rows 1 to `rows` are this rank's own. Rows 0 and `rows + 1` are copies of its neighbours' edges.
static void exchange(double *u, int rows, int above, int below) {
#pragma omp target data use_device_addr(u[:(rows + 2) * N])
  {
    MPI_Sendrecv(&u[N], N, MPI_DOUBLE, above, 0, &u[(rows + 1) * N], N, MPI_DOUBLE, below, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(&u[rows * N], N, MPI_DOUBLE, below, 1, &u[0], N, MPI_DOUBLE, above, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
}

static void diffuse(double *next, const double *u, int rows) {
#pragma omp target teams loop collapse(2)
  for (int i = 1; i <= rows; i++)
    for (int j = 0; j < N; j++)
      next[i * N + j] = (u[(i - 1) * N + j] + u[(i + 1) * N + j] + u[i * N + (j + N - 1) % N] + u[i * N + (j + 1) % N]) / 4;
}

int main(int argc, char **argv) {
  int rank, ranks, support;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &support);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int first = rank * N / ranks, rows = (rank + 1) * N / ranks - first, size = (rows + 2) * N;
  int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
  printf("rank %d has %d rows on device %d\n", rank, rows, omp_get_default_device());

  double *u = calloc(size, sizeof *u), *v = calloc(size, sizeof *v);
  for (int i = 1; i <= rows; i++)
    for (int j = 0; j < N; j++) u[i * N + j] = wave(first + i, j);

#pragma omp target data map(u[:size]) map(alloc : v[:size])
  for (int step = 0; step < STEPS; step += 2) {
    exchange(u, rows, above, below);
    diffuse(v, u, rows);
    exchange(v, rows, above, below);
    diffuse(u, v, rows);
  }

  double height = pow(cos(2 * M_PI / N), STEPS);
  int wrong = 0;
  for (int i = 1; i <= rows; i++)
    for (int j = 0; j < N; j++) wrong += !(fabs(u[i * N + j] - height * wave(first + i, j)) < 1e-12);
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("the wave has faded to %.4f, with %d wrong points\n", height, wrong);
  free(u);
  free(v);
  MPI_Finalize();
  return wrong != 0;
}
