// Members keep their distances, and an attached pointer keeps its own value on each side.
// not-on host: it needs two memories
// expect: members: 3 host-only 50, present 0 0 1
// expect: later sibling: 30
// expect: implicit use of a part: 11 untouched 20
// expect: after update to: size 2 cell 4
// expect: after update from: size 9 same pointer 1
// expect: empty section attaches to a present target: 4
// expect: rows: 1999000, pointers kept 1, present 0
// expect: link: absent 0, mapped 42, absent 0
#include <cstdio>
#include <omp.h>
#include <vector>

static int present(const void *p) { return omp_target_is_present(p, omp_get_default_device()); }

struct Parts { int a, unmapped, b; };
struct List { int size; int *cells; };

int linked[4];
#pragma omp declare target link(linked)
#pragma omp begin declare target
static int read_linked() { return linked[2]; }
#pragma omp end declare target

int main() {
  int seen;
  Parts s{1, 50, 2};
#pragma omp target enter data map(to : s.b, s.a)
#pragma omp target map(s.a, s.b) map(from : seen)
  seen = s.a + s.b;
#pragma omp target exit data map(release : s.a)
  std::printf("members: %d host-only %d, present %d %d %d\n", seen, s.unmapped, present(&s.a), present(&s.unmapped),
              present(&s.b));
  s.a = 28;
#pragma omp target map(to : s.a, s.b) map(from : seen)
  seen = s.a + s.b;
  std::printf("later sibling: %d\n", seen);
#pragma omp target exit data map(delete : s.b)

  int array[100] = {10, 20};
#pragma omp target data map(array[0:1])
#pragma omp target
  array[0]++;
  std::printf("implicit use of a part: %d untouched %d\n", array[0], array[1]);

  int cells[2] = {3, 4};
  List list{1, cells};
#pragma omp target data map(to : list, list.cells[0:2])
  {
    list.size = 2, cells[1] = 0;
#pragma omp target update to(list)
    int size;
#pragma omp target map(always, to : list) map(from : size, seen)
    size = list.size, seen = list.cells[1], list.size = 9;
    std::printf("after update to: size %d cell %d\n", size, seen);
#pragma omp target update from(list)
    std::printf("after update from: size %d same pointer %d\n", list.size, list.cells == cells);
  }
  cells[1] = 4;
#pragma omp target data map(to : cells)
  {
    cells[1] = 0;
#pragma omp target map(to : list, list.cells[0:0]) map(from : seen)
    seen = list.cells[1];
  }
  std::printf("empty section attaches to a present target: %d\n", seen);

  const int count = 2000;
  std::vector<std::vector<int>> storage(count, std::vector<int>(3));
  std::vector<List> owner(count);
  List *rows = owner.data();
  for (int i = 0; i < count; i++) rows[i] = {i, storage[i].data()};
#pragma omp target enter data map(to : rows[0:count])
  for (int i = 0; i < count; i++) {
#pragma omp target enter data map(to : rows[i].cells[0:3])
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) rows[i].cells[2] = rows[i].size;
  for (int i = 0; i < count; i++) {
#pragma omp target exit data map(from : rows[i].cells[0:3])
  }
#pragma omp target exit data map(from : rows[0:count])
  int sum = 0, kept = 1;
  for (int i = 0; i < count; i++) sum += storage[i][2], kept &= rows[i].cells == storage[i].data();
  std::printf("rows: %d, pointers kept %d, present %d\n", sum, kept, present(rows) + present(storage[7].data()));

  linked[2] = 42;
  int before = present(linked);
#pragma omp target map(to : linked[1:2]) map(from : seen)
  seen = read_linked();
  std::printf("link: absent %d, mapped %d, absent %d\n", before, seen, present(linked + 2));
}
