/* Sends messages to and fro between rank 0 and a rank on another node. It checks them, and prints their speed. */
#define _POSIX_C_SOURCE 200112L
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 1 << 20, ROUNDS = 15, NAME = MPI_MAX_PROCESSOR_NAME };

static unsigned sent[WORDS], received[WORDS];

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns the median time of one way, on rank 0. The partner returns what it receives. */
static double exchange(int rank, int other, int words, int repeats, int *wrong) {
  double times[ROUNDS], start;
  int round, i;

  for (round = 0; round < ROUNDS; round++) {
    for (i = 0; i < words; i++) sent[i] = (i + 1u) * 2654435761u + round;
    /* Both are ready before the clock starts. */
    MPI_Sendrecv(sent, 0, MPI_UNSIGNED, other, 1, received, 0, MPI_UNSIGNED, other, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    start = MPI_Wtime();
    for (i = 0; i < repeats; i++) {
      if (rank == 0) MPI_Send(sent, words, MPI_UNSIGNED, other, 0, MPI_COMM_WORLD);
      MPI_Recv(received, words, MPI_UNSIGNED, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (rank != 0) MPI_Send(received, words, MPI_UNSIGNED, other, 0, MPI_COMM_WORLD);
    }
    times[round] = (MPI_Wtime() - start) / repeats / 2;
    for (i = 0; i < words; i++) *wrong += received[i] != sent[i];
  }
  qsort(times, ROUNDS, sizeof *times, by_size);
  return times[ROUNDS / 2];
}

int main(int count, char **words) {
  char own[NAME] = "", *names;
  const char *node = getenv("SLURMD_NODENAME"); /* in containers, two nodes may have one host name */
  int rank, ranks, partner = 0, wrong = 0, all_wrong, sum, length;
  double latency = 0, seconds = 0;

  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Get_processor_name(own, &length);
  if (node) strncpy(own, node, NAME - 1);
  if (!(names = calloc(ranks, NAME))) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Allgather(own, NAME, MPI_CHAR, names, NAME, MPI_CHAR, MPI_COMM_WORLD);
  while (partner < ranks && !strcmp(names, names + (size_t)partner * NAME)) partner++;
  if (partner == ranks) {
    if (rank == 0) printf("No rank is on a second node. Set the variable mpirun to what starts one on each.\n");
    MPI_Finalize();
    return 1;
  }
  if (rank == 0 || rank == partner) {
    latency = exchange(rank, partner - rank, 1, 10, &wrong);
    seconds = exchange(rank, partner - rank, WORDS, 1, &wrong);
  }
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  wrong += sum != ranks * (ranks - 1) / 2;
  MPI_Allreduce(&wrong, &all_wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (wrong) printf("%d words arrived wrong on %s.\n", wrong, own);
  if (rank == 0 && !wrong && !all_wrong)
    printf("Bandwidth: %.4g GB/s\nLatency: %.4g us\n", sizeof sent / seconds / 1e9, latency * 1e6);
  MPI_Finalize();
  return wrong || all_wrong;
}
