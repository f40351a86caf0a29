/* Times a[i] = b[i] + 3 c[i] on every CPU that the job has, and checks the result. Its argument is the size in MiB. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 10, MOST_CPUS = 8192 };

static size_t length; /* of each thread's arrays */
static pthread_barrier_t together;
static struct share {
  pthread_t thread;
  int cpu;
  size_t wrong;
  double start[ROUNDS], end[ROUNDS];
} shares[MOST_CPUS];

static void stop(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

/* Returns the number that begins a file about one of a CPU's caches, or -1. */
static long about_cache(int cpu, int index, const char *name) {
  char path[128];
  long value = -1;
  FILE *file;

  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cache/index%d/%s", cpu, index, name);
  if (!(file = fopen(path, "r"))) return -1;
  if (fscanf(file, "%ld", &value) != 1) value = -1;
  fclose(file);
  return value;
}

/* Returns the KiB in the last caches of these CPUs. A cache is known by the first CPU that shares it. */
static long cache_size(int count) {
  static char is_counted[MOST_CPUS];
  long total = 0, first;
  int at, last;

  for (at = 0; at < count; at++) {
    for (last = -1; about_cache(shares[at].cpu, last + 1, "size") > 0;) last++;
    first = about_cache(shares[at].cpu, last, "shared_cpu_list");
    if (first < 0 || first >= MOST_CPUS || is_counted[first]) continue;
    is_counted[first] = 1;
    total += about_cache(shares[at].cpu, last, "size");
  }
  return total;
}

static void *work(void *given) {
  struct share *own = given;
  cpu_set_t cpu[MOST_CPUS / CPU_SETSIZE];
  double *a, *b, *c;
  size_t i, n = length;
  int round;

  /* A page lies beside the CPU that first writes it, so the thread is bound before that. */
  CPU_ZERO_S(sizeof cpu, cpu);
  CPU_SET_S(own->cpu, sizeof cpu, cpu);
  if (sched_setaffinity(0, sizeof cpu, cpu)) stop("A thread cannot be bound to its CPU.");
  if (!(a = malloc(3 * n * sizeof *a))) stop("There is not enough memory.");
  b = a + n, c = b + n;
  for (i = 0; i < n; i++) a[i] = 0, b[i] = i, c[i] = i % 7;
  for (round = 0; round < ROUNDS; round++) {
    double *written = a;
    pthread_barrier_wait(&together);
    own->start[round] = now();
    for (i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
    own->end[round] = now();
    a = b, b = written; /* each round needs the last, so none can be left out */
  }
  pthread_barrier_wait(&together);
  for (i = 0; i < n; i++) own->wrong += b[i] != i + 3.0 * ROUNDS * (i % 7);
  return NULL;
}

int main(int count, char **words) {
  cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
  long mib = count > 1 ? atol(words[1]) : 0, cache;
  int threads = 0, at, round;
  double best = 1e9;

  if (sched_getaffinity(0, sizeof allowed, allowed)) stop("The job's CPUs are not known.");
  for (at = 0; at < MOST_CPUS; at++)
    if (CPU_ISSET_S(at, sizeof allowed, allowed)) shares[threads++].cpu = at;
  cache = cache_size(threads) / 1024;
  if (mib < 16 || mib < 2 * cache) {
    fprintf(stderr, "That would time the %ld MiB of cache. Set memory_mb to %ld or more.\n", cache, 4 * cache + 16);
    return 1;
  }
  length = ((size_t)mib << 20) / 3 / sizeof(double) / threads;
  pthread_barrier_init(&together, NULL, threads);
  for (at = 0; at < threads; at++)
    if (pthread_create(&shares[at].thread, NULL, work, &shares[at])) stop("A thread cannot be started.");
  for (at = 0; at < threads; at++) {
    pthread_join(shares[at].thread, NULL);
    if (shares[at].wrong) stop("Memory gave wrong values.");
  }
  for (round = 1; round < ROUNDS; round++) {
    double start = shares[0].start[round], end = 0;
    for (at = 0; at < threads; at++) {
      if (shares[at].start[round] < start) start = shares[at].start[round];
      if (shares[at].end[round] > end) end = shares[at].end[round];
    }
    if (end - start < best) best = end - start;
  }
  printf("Triad: %.4g GB/s on %d CPUs\n", 3.0 * sizeof(double) * length * threads / best / 1e9, threads);
  return 0;
}
