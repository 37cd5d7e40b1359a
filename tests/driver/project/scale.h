#ifdef __cplusplus
extern "C" {
#endif
#pragma omp begin declare target
extern int factor;
int scaled(int value);
#pragma omp end declare target
int total(int count);
#ifdef __cplusplus
}
#endif
