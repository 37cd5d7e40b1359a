// A scan really shares its loop, keeps its order over many blocks, and works on any type that can be reduced.
// expect: threads 3, wrong 0, total 50001, last 49999
// expect: words: a ab abc abcd abcde abcdef abcdefg
// expect: bins 0 0, 1 0, 5 4; carried 0 1 3 6 10
// expect: kernel 0 1 3 6 10 15 21 28
#include <cstdio>
#include <omp.h>
#include <string>
#include <vector>

#pragma omp declare reduction(join : std::string : omp_out += omp_in)

template <class T> void prefixes(T *out, int count) {
  T sum = 0;
#pragma omp target parallel for simd num_threads(3) reduction(inscan, + : sum) map(from : out[ : count])
  for (int i = 0; i < count; i++) {
    sum += i;
#pragma omp scan inclusive(sum)
    out[i] = sum;
  }
}

int main() {
  const int n = 50000;
  std::vector<long> before(n);
  std::vector<int> owner(n);
  long total = 1;
  int last = 0, wrong = 0, threads = 0;
#pragma omp parallel num_threads(3)
#pragma omp for collapse(2) reduction(inscan, + : total) lastprivate(last)
  for (int row = 0; row < n / 100; row++)
    for (int column = 0; column < 100; column++) {
      before[last = row * 100 + column] = total;
#pragma omp scan exclusive(total)
      total++, owner[row * 100 + column] = omp_get_thread_num();
    }
  for (int i = 0; i < n; i++) wrong += before[i] != i + 1, threads = owner[i] >= threads ? owner[i] + 1 : threads;
  std::printf("threads %d, wrong %d, total %ld, last %d\nwords:", threads, wrong, total, last);

  std::string text, words[7];
#pragma omp parallel for num_threads(4) reduction(inscan, join : text)
  for (int i = 0; i < 7; i++) {
    char letter = 'a' + i;
    text += letter;
#pragma omp scan inclusive(text)
    words[i] = text;
  }
  for (auto &word : words) std::printf(" %s", word.c_str());

  int bins[2] = {}, ranks[10][2], sum = 0, carried[5];
#pragma omp parallel for num_threads(3) reduction(inscan, + : bins)
  for (int i = 0; i < 10; i++) {
    ranks[i][0] = bins[0], ranks[i][1] = bins[1];
#pragma omp scan exclusive(bins)
    bins[i % 2]++;
  }
  // The standard forbids carrying `term` over the directive; such a loop runs in order.
#pragma omp parallel for num_threads(3) reduction(inscan, + : sum)
  for (int i = 0; i < 5; i++) {
    int term = i + 1;
    sum += term;
#pragma omp scan inclusive(sum)
    carried[i] = sum - term;
  }
  std::printf("\nbins %d %d, %d %d, %d %d; carried", ranks[0][0], ranks[0][1], ranks[1][0], ranks[1][1], ranks[9][0], ranks[9][1]);
  for (int value : carried) std::printf(" %d", value);

  double sums[8];
  prefixes(sums, 8);
  std::printf("\nkernel");
  for (double value : sums) std::printf(" %g", value);
}
