// Mappers that are recursive, nested, named, and chosen by a template's instantiation.
// not-on host: it asks what is present
// expect: tree 15 doubled 30 present 0
// expect: nested 6 7 named 1 8 template 9
#include <cstdio>
#include <omp.h>

struct Node { int value, count; Node *children; };
#pragma omp declare mapper(Node n) map(n, n.children[0:n.count])
int double_all(Node &n) {
  int total = n.value;
  n.value *= 2;
  for (int i = 0; i < n.count; i++) total += double_all(n.children[i]);
  return total;
}

struct Span { int length, *cells; };
#pragma omp declare mapper(Span s) map(s, s.cells[0:s.length])
#pragma omp declare mapper(tail : Span s) map(to : s) map(s.cells[1:s.length - 1])
struct Pair { int tag; Span spans[2]; };

template <class T> void set_first(T &object, int value) {
#pragma omp target
  object.cells[0] = value;
}

int main() {
  Node leaves[2] = {{4, 0, nullptr}, {5, 0, nullptr}}, middle[2] = {{2, 2, leaves}, {3, 0, nullptr}}, root{1, 2, middle};
  int total;
#pragma omp target map(root) map(from : total)
  total = double_all(root);
  int doubled = root.value + middle[0].value + middle[1].value + leaves[0].value + leaves[1].value;
  std::printf("tree %d doubled %d present %d\n", total, doubled, omp_target_is_present(leaves, 0));

  int left[2] = {}, right[2] = {};
  Pair pair{6, {{2, left}, {2, right}}};
#pragma omp target
  pair.spans[0].cells[1] = pair.tag, pair.spans[1].cells[0] = 7;
  std::printf("nested %d %d", left[1], right[0]);

  left[0] = 1;
#pragma omp target map(mapper(tail), tofrom : pair.spans[0])
  pair.spans[0].cells[1] = 8;
  std::printf(" named %d %d", left[0], left[1]);
  set_first(pair.spans[1], 9);
  std::printf(" template %d\n", right[0]);
}
