// A virtual function that a GPU cannot run is no error until a kernel calls it.
// flags: --offload-arch=simt
// run-fails
// says: through a pointer will fail here
// says: in `Model::save
// expect: 42
#include <cstdio>

struct Model {
  virtual int step() const { return 42; }
  virtual int save() const { return std::fopen("model", "r") != nullptr; } // <- reported
};

int main(int argc, char **) {
  Model *model;
  int result;
#pragma omp target map(from : model)
  model = new Model;
#pragma omp target is_device_ptr(model) map(from : result)
  result = model->step();
  std::printf("%d\n", result);
  std::fflush(stdout);
#pragma omp target is_device_ptr(model) map(from : result)
  result = model->save();
}
