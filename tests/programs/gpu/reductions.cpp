// Each way of combining: one instruction, compare-and-swap, a lock, per element, and types with constructors.
// expect: 499500 -999 999 1024 232 0 1
// expect: 499500 (1000,-499500) (1000,500)
// expect: best 999 at 857, wide 1000 499500
// expect: bins 143 143 143 143 143 143 142
// expect: last bins 2 1000
// expect: tally 1000
// expect: rows 4950 14950 24950
#include <complex>
#include <cstdio>

struct Best {
  double value;
  long at;
};
struct Wide {
  long first, padding[20], last;
};
struct Tally {
  int *count = new int(0);
  Tally() = default;
  Tally(const Tally &other) : count(new int(*other.count)) {}
  ~Tally() { delete count; }
};
#pragma omp declare reduction(best:Best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) initializer(omp_priv = Best{-1, -1})
#pragma omp declare reduction(both:Wide : omp_out = Wide{omp_out.first + omp_in.first, {}, omp_out.last + omp_in.last}) initializer(omp_priv = Wide{})
#pragma omp declare reduction(merge:Tally : *omp_out.count += *omp_in.count)
#pragma omp declare reduction(add : std::complex<double>, std::complex<float> : omp_out += omp_in)

int main() {
  const int n = 1000;
  long sum = 0;
  short least = 0;
  float most = 0;
  double product = 1;
  unsigned char wrapped = 0;
  bool all = true, any = false;
#pragma omp target teams distribute parallel for thread_limit(75) reduction(+ : sum, wrapped) reduction(min : least) reduction(max : most) reduction(* : product) reduction(&& : all) reduction(|| : any)
  for (int i = 0; i < n; i++) {
    sum += i, wrapped++;
    least = -i < least ? -i : least;
    most = i > most ? i : most;
    product *= i % 100 ? 1 : 2;
    all = all && i != 617, any = any || i == 617;
  }
  std::printf("%ld %d %g %g %d %d %d\n", sum, least, most, product, wrapped, all, any);

  __int128 huge = 0;
  std::complex<double> z;
  std::complex<float> w;
#pragma omp target teams distribute parallel for reduction(+ : huge) reduction(add : z, w)
  for (int i = 0; i < n; i++) {
    huge += (__int128)i << 70;
    z += std::complex<double>(1, -i), w += std::complex<float>(1, i % 2);
  }
  std::printf("%ld (%g,%g) (%g,%g)\n", (long)(huge >> 70), z.real(), z.imag(), w.real(), w.imag());

  Best top{-1, -1};
  Wide wide{};
#pragma omp target teams distribute parallel for reduction(best : top) reduction(both : wide)
  for (int i = 0; i < n; i++) {
    if (i * 7 % n > top.value)
      top = {double(i * 7 % n), i};
    wide.first++, wide.last += i;
  }
  std::printf("best %g at %ld, wide %ld %ld\nbins", top.value, top.at, wide.first, wide.last);

  int bins[7] = {};
#pragma omp target teams distribute parallel for thread_limit(45) reduction(+ : bins[0 : 7])
  for (int i = 0; i < n; i++)
    bins[i % 7]++;
  for (int bin : bins)
    std::printf(" %d", bin);

  // The private copy is shorter than the subscript that reaches it.
  int pair[2] = {2, 0};
#pragma omp target parallel for reduction(+ : pair[1 : 1]) map(pair)
  for (int i = 0; i < n; i++)
    pair[1] += bins[i % 7] > 0;
  std::printf("\nlast bins %d %d", pair[0], pair[1]);

  int counted = 0;
#pragma omp target map(from : counted)
  {
    Tally tally;
#pragma omp parallel for reduction(merge : tally)
    for (int i = 0; i < n; i++)
      ++*tally.count;
    counted = *tally.count;
  }
  std::printf("\ntally %d\n", counted);

  double rows[3];
#pragma omp target teams distribute map(from : rows)
  for (int row = 0; row < 3; row++) {
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < 100; i++)
      total += row * 100 + i;
    rows[row] = total;
  }
  std::printf("rows %g %g %g\n", rows[0], rows[1], rows[2]);
}
