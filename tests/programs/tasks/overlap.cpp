// Tasks really run side by side: each step here can end only if another thread is at work meanwhile.
// expect: met 3
// expect: mutex order: second first
// expect: detached: before 0, after 1, copies 0
// expect: nest lock: task 0, owner 2
#include <atomic>
#include <cstdio>
#include <memory>
#include <omp.h>
#include <string>
#include <thread>

int main() {
  std::atomic<int> arrived(0);
  // The other threads reach the region's end before there is any task, and must come back.
#pragma omp parallel masked num_threads(3)
  for (int i = 0; i < 3; i++)
#pragma omp task
    for (arrived++; arrived < 3;) std::this_thread::yield();
  std::printf("met %d\n", +arrived);

  std::string order;
  omp_event_handle_t event;
  int gate;
#pragma omp parallel masked num_threads(2)
  {
#pragma omp task detach(event) depend(out : gate)
    {}
#pragma omp task depend(in : gate) depend(mutexinoutset : order)
    order += " first";
#pragma omp task depend(mutexinoutset : order) firstprivate(event)
    order += " second", omp_fulfill_event(event);
  }
  std::printf("mutex order:%s\n", order.c_str());

  // Outside any parallel region, with a thread that OpenMP knows nothing of.
  auto data = std::make_shared<int>(0);
#pragma omp task detach(event) depend(out : gate) firstprivate(data)
  {}
#pragma omp task depend(in : gate) firstprivate(data)
  *data = 1;
  int before = *data;
  std::thread other([=] { omp_fulfill_event(event); });
#pragma omp taskwait
  other.join();
  std::printf("detached: before %d, after %d, copies %ld\n", before, *data, data.use_count() - 1);

  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock), omp_set_nest_lock(&lock);
#pragma omp task if (0) shared(lock)
  std::printf("nest lock: task %d", omp_test_nest_lock(&lock));
  std::printf(", owner %d\n", omp_test_nest_lock(&lock));
}
