// Times one of Open MPI's collectives on doubles, for bin/busbar bench collectives.
// Arguments: the operation, and then pairs of a size in bytes and a number of calls.
// Prints the microseconds of a call for each size.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;

static void call(char operation, double *all, double *other, int count) {
  int block = count / size;
  MPI_Comm world = MPI_COMM_WORLD;
  switch (operation) {
    case 0: MPI_Allreduce(MPI_IN_PLACE, all, count, MPI_DOUBLE, MPI_SUM, world); break;
    case 1: MPI_Bcast(all, count, MPI_DOUBLE, 0, world); break;
    case 2: MPI_Reduce(rank == 0 ? MPI_IN_PLACE : all, all, count, MPI_DOUBLE, MPI_SUM, 0, world); break;
    case 3: MPI_Allgather(other, block, MPI_DOUBLE, all, block, MPI_DOUBLE, world); break;
    case 4: MPI_Reduce_scatter_block(all, other, block, MPI_DOUBLE, MPI_SUM, world); break;
    default: MPI_Alltoall(all, block, MPI_DOUBLE, other, block, MPI_DOUBLE, world);
  }
}

int main(int argc, char **argv) {
  static const char *names[] = {"allreduce", "broadcast", "reduce", "allgather", "reducescatter"};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int operation = 0;
  while (operation < 5 && strcmp(names[operation], argv[1]) != 0) operation++;

  for (int arg = 2; arg + 1 < argc; arg += 2) {
    int count = (int)(atol(argv[arg]) / sizeof(double));
    int calls = atoi(argv[arg + 1]);
    double *all = malloc((count + 1) * sizeof(double));
    double *other = malloc((count + 1) * sizeof(double));
    if (all == NULL || other == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
    for (int i = 0; i < count; i++) all[i] = other[i] = rank + i % 1000;

    double start = 0;
    for (int i = -(calls / 4 + 1); i < calls; i++) {
      if (i == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        start = MPI_Wtime();
      }
      call(operation, all, other, count);
    }
    double seconds = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("%f\n", seconds * 1e6 / calls);
    free(all);
    free(other);
  }
  MPI_Finalize();
  return 0;
}
