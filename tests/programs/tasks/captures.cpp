// A task reaches members, references, variable-length arrays and captures, and its copies keep their alignment.
// expect: members 31 3, reference 15
// expect: template 10, array 23 0, lambda 9, strings 166, aligned 3
#include <cstdint>
#include <cstdio>
#include <list>
#include <string>
#include <vector>

struct Widget {
  int size = 3, total = 0;
  std::vector<int> parts{1, 2, 3};
  int original_size() const { return size; }

  void run(int &result, const std::string &name) {
#pragma omp task firstprivate(size)
    total += ++size, total += original_size();
#pragma omp task shared(result)
    result += name.size() + 12;
#pragma omp taskwait
    // What a reference parameter refers to is firstprivate here.
#pragma omp task
    result = 1000;
#pragma omp taskloop reduction(+ : total)
    for (int part : parts) total += part;
#pragma omp taskloop reduction(+ : total) grainsize(1)
    for (auto part = parts.begin(); part != parts.end(); ++part) total += *part * size;
  }
};

template <class T, int tasks> T sum(const T *terms, int count) {
  T total = T(), scratch[tasks] = {};
#pragma omp parallel masked taskloop reduction(+ : total) firstprivate(scratch) num_tasks(tasks)
  for (int i = 0; i < count; i++) scratch[0] = terms[i], total += scratch[0];
  return total;
}

static void arrays(int rows, int columns) {
  int table[rows][columns], last[rows];
  for (int i = 0; i < rows * columns; i++) table[i / columns][i % columns] = i;
  for (int i = 0; i < rows; i++)
#pragma omp task shared(last)
    last[i] = table[i][columns - 1] + sizeof table / sizeof(int), table[0][0] = 9;
#pragma omp taskwait
  std::printf(", array %d %d", last[rows - 1], table[0][0]);
}

int main() {
  Widget widget;
  int result = 0, lengths = 0, aligned = 0, offset = 5;
  const double terms[] = {1, 2, 3, 4};
  std::list<int> numbers{1, 2, 3};
  auto raise = [&](int by) {
    for (auto &number : numbers)
#pragma omp task shared(number)
      number += offset + by;
  };
  alignas(128) char buffer[3] = {1};
#pragma omp parallel num_threads(2) private(buffer) reduction(+ : aligned)
  {
    aligned += (std::uintptr_t)buffer % 128 == 0;
#pragma omp single
    {
      widget.run(result, "abc");
      std::printf("members %d %d, reference %d\ntemplate %g", widget.total, widget.size, result, sum<double, 3>(terms, 4));
      arrays(3, 4), raise(1);
      for (int i = 0; i < 4; i++) {
        std::string text(40, 'a');
#pragma omp task
#pragma omp atomic
        lengths += [&] { return text.size() + i; }();
      }
    }
  }
#pragma omp task shared(aligned)
  aligned += (std::uintptr_t)buffer % 128 == 0 && buffer[0] == 1;
#pragma omp taskwait
  std::printf(", lambda %d, strings %d, aligned %d\n", numbers.back(), lengths, aligned);
}
