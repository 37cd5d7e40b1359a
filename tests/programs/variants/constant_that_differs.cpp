// One parse cannot give a constant another value on each device.
// build-fails
// says: a call is not constant if its variant depends on where it runs
constexpr int wide() { return 32; }
#pragma omp declare variant(wide) match(device = {kind(gpu)})
constexpr int lanes() { return 1; }
constexpr int twice() { return 2 * lanes(); }

template <int N> struct Pack {
  int values[N];
};
struct Row {
  int values[lanes()]; // <- reported
};

int use(int n) {
  Pack<lanes()> pack;                // <- reported
  constexpr int count = lanes();     // <- reported
  if constexpr (twice() > 2) return 1; // <- reported
  return 0;
}
