// A rank that takes its job's memory before MPI_Init, under Slurm with cgroup v2.
//
//   fill RANK MIB   RANK takes all but MIB of the job's limit and stays; with MIB below 0 it never stops taking
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "launcher.h"

static long figure_of_job(const char* name) {
  char group[512] = "";
  char path[600];
  long value = 0;
  FILE* file = fopen("/proc/self/cgroup", "r");
  if (!file || fscanf(file, "0::%511s", group) != 1 || !strstr(group, "/step_")) exit(2);
  fclose(file);
  *strstr(group, "/step_") = '\0';
  snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, name);
  if (!(file = fopen(path, "r")) || fscanf(file, "%ld", &value) != 1) exit(2);
  fclose(file);
  return value;
}

int main(int argc, char** argv) {
  const long mib = 1 << 20;
  if (argc == 3 && atoi(argv[1]) == rank_from_launcher()) {
    const long spare = atol(argv[2]) * mib;
    sleep(5);  // for the host's other ranks to take theirs
    while (spare < 0 || figure_of_job("memory.max") - figure_of_job("memory.current") > spare)
      memset(malloc(mib), 1, mib);
    puts("filled");
    fflush(stdout);
    pause();
  }
  MPI_Init(&argc, &argv);
  return MPI_Finalize();
}
