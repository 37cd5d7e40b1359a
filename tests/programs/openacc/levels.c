// Gangs, workers and lanes, with the private copies and reductions of each level.
// expect: rows 8 of 8
// expect: redundant 12 once 1 serial 3
// expect: scratch 8 of 8
// expect: nests 60 60 15
// expect: totals 4950 4950 4950 99
// expect: histogram 25 25 0
// silent
#include <stdio.h>
#include <stdlib.h>
enum { N = 8, M = 100 };

int main(void) {
  long rows[N], sum = -1;
  int i, j, good = 0;
#pragma acc parallel loop gang num_workers(2) vector_length(32) copyout(rows)
  for (i = 0; i < N; i++) {
    sum = i;
#pragma acc loop worker reduction(+ : sum)
    for (j = 0; j < M; j++) {
#pragma acc loop vector reduction(+ : sum)
      for (int k = 0; k < 3; k++) sum += j * k;
    }
    rows[i] = sum;
  }
  for (i = 0; i < N; i++) good += rows[i] == i + 3 * 4950;
  printf("rows %d of %d\n", good, N);

  int redundant = 0, once = 0, serial = 0, own = 2;
#pragma acc parallel num_gangs(4) reduction(+ : redundant) firstprivate(own)
  redundant += ++own;
#pragma acc parallel copy(once)
  once++;
#pragma acc serial loop gang vector copy(serial)
  for (i = 0; i < 3; i++) serial = serial == i ? i + 1 : -9;
  printf("redundant %d once %d serial %d\n", redundant, once, serial);

  // Each gang reuses its section, so its iterations must not be given to several threads.
  int length = 20, *scratch = malloc(30 * sizeof(int)), *start = malloc(30 * sizeof(int));
  for (i = 0; i < 30; i++) start[i] = i;
#pragma acc parallel loop gang num_gangs(3) private(scratch[5 : length]) firstprivate(start[5 : length]) copyout(rows)
  for (i = 0; i < N; i++) {
    for (j = 5; j < 5 + length; j++) scratch[j] = start[j] + i;
    rows[i] = 0;
    for (j = 5; j < 5 + length; j++) rows[i] += scratch[j];
  }
  for (i = good = 0; i < N; i++) good += rows[i] == 290 + 20 * i;
  printf("scratch %d of %d\n", good, N);

  int tiled = 0, dimensions = 0, triangle = 0;
#pragma acc parallel loop tile(4, *) reduction(+ : tiled)
  for (i = 0; i < 10; i++)
    for (j = 12; j > 0; j -= 2) tiled++;
#pragma acc parallel num_gangs(2, 3)
#pragma acc loop gang(dim : 2) reduction(+ : dimensions)
  for (i = 0; i < 10; i++)
#pragma acc loop gang(dim : 1) reduction(+ : dimensions)
    for (j = 0; j < 6; j++) dimensions++;
#pragma acc parallel loop collapse(force : 2) reduction(+ : triangle)
  for (i = 0; i < 5; i++) {
    int width = i + 1;
    for (j = 0; j < width; j++) triangle++;
  }
  printf("nests %d %d %d\n", tiled, dimensions, triangle);

  int outer = 0, inner = 0, counted = 0, top = 0;
#pragma acc parallel reduction(+ : outer) copy(counted)
  {
#pragma acc loop
    for (i = 0; i < M; i++) outer += i;
#pragma acc loop gang(static : 7) vector reduction(+ : inner) reduction(max : top)
    for (i = 0; i < M; i++) {
      inner += i;
      top = i > top ? i : top;
#pragma acc atomic
      counted += i;
    }
  }
  printf("totals %d %d %d %d\n", outer, inner, counted, top);

  int *bins = calloc(5, sizeof(int));
#pragma acc parallel loop reduction(+ : bins[1 : 4]) device_type(nvidia) vector_length(64) device_type(*) num_gangs(2)
  for (i = 0; i < M; i++) bins[1 + i % 4]++;
  printf("histogram %d %d %d\n", bins[1], bins[4], bins[0]);
}
