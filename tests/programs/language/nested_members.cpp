// Clauses that name parts of nested structures, in regions that use other parts too.
// not-on host: with one memory, writes to what is mapped `to` would show
// expect: buffers 16 2 pointers kept
// expect: one way 4 1 object 10 3
#include <cstdio>

struct Row { double *cells; int length; };
struct Table { Row own, *other; };
struct Holder {
  Row row;
  int rounds = 0;
  double sum() {
    double total = 0;
#pragma omp target map(to : row.cells[0:row.length]) map(total)
    for (int i = 0; i < row.length; i++) total += row.cells[i] - 1, rounds = i;
    return total;
  }
};

int main() {
  double first[4] = {1, 2, 3, 4}, second[2] = {5, 6}, total = 0;
  Row row{second, 2};
  Table table{{first, 4}, &row};
#pragma omp target map(table.own.cells[0:4], total) map(to : table.other[0:1], table.other->cells[0:2])
  {
    for (int i = 0; i < table.own.length; i++) total += table.own.cells[i]++;
    total += table.other->cells[1];
  }
  bool is_kept = table.own.cells == first && table.other == &row && row.cells == second;
  std::printf("buffers %g %g pointers %s\n", total, first[0], is_kept ? "kept" : "lost");

  bool has_other = false;
#pragma omp target map(to : table.own.length) map(has_other)
  table.own.length = 0, has_other = table.other != nullptr;
  Holder holder{{first, 4}};
  double sum = holder.sum();
  std::printf("one way %d %d object %g %d\n", table.own.length, has_other, sum, holder.rounds);
}
