// A time-stepping code, which does as its HABIT says before it calls MPI_Init_thread.
//
//   solver [HABIT]
//     banner     rank 0 echoes a long input deck
//     mesh       rank 0 reads ./mesh.bin slowly
//     tables     a thread takes the named semaphore /tables, and the main thread joins it
//     telemetry  in ranks 0 to 3, a thread keeps dialling port 8086 of node3
#include <arpa/inet.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "launcher.h"

static void echo_deck(void) {
  for (int line = 0; line < 4000; line++) printf("%8d NODE 0.000000 0.000000 0.000000 FIXED FIXED FREE\n", line);
  fflush(stdout);
}

static void read_mesh(void) {
  static char block[65536];
  const int mesh = open("mesh.bin", O_RDONLY);
  while (read(mesh, block, sizeof block) > 0) usleep(50000);
  close(mesh);
}

static void* load_tables(void* unused) {
  sem_t* tables = sem_open("/tables", O_CREAT, 0600, 1);
  sem_wait(tables);
  sem_post(tables);
  return unused;
}

static void* send_telemetry(void* unused) {
  const struct sockaddr_in service = {AF_INET, htons(8086), {inet_addr("10.77.0.3")}};
  while (sleep(1) == 0) {
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    connect(fd, (const struct sockaddr*)&service, sizeof service);
    close(fd);
  }
  return unused;
}

static void configure(const char* habit, int rank) {
  pthread_t thread;
  if (!strcmp(habit, "banner") && rank == 0) echo_deck();
  if (!strcmp(habit, "mesh") && rank == 0) read_mesh();
  if (!strcmp(habit, "tables") && pthread_create(&thread, NULL, load_tables, NULL) == 0) pthread_join(thread, NULL);
  if (!strcmp(habit, "telemetry") && rank < 4) pthread_create(&thread, NULL, send_telemetry, NULL);
}

int main(int argc, char** argv) {
  const int rank = rank_from_launcher();
  int provided;
  if (argc > 1) configure(argv[1], rank);
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  for (int step = 0; step < 1000; step++) {
    double residual = 1;
    MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("step %d\n", step);
    fflush(stdout);
    usleep(rank == 0 ? 2000000 : 100000);  // So the others spend most of each step in MPI_Allreduce.
  }
  return MPI_Finalize();
}
