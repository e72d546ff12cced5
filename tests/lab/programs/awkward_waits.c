// Rank N waits in the Nth manner, and never calls MPI_Init; the other ranks do. Each manner is hard to unwind on Arm.
// A rank says "waiting" as it starts to, and "disturbed" if its wait ever ends. It needs no MPI header.
//
//   awkward_waits MANNER...    none, sleep, handler, clock, epoll, semaphore, pointer
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <time.h>
#include <unistd.h>

#include "launcher.h"

#define OWN_FRAME __attribute__((noinline, noclone)) static

int MPI_Init(int* argc, char*** argv);
int MPI_Finalize(void);

OWN_FRAME void in_sleep(void) { sleep(100000); }

OWN_FRAME void on_signal(int number) {
  (void)number;
  pause();
}

OWN_FRAME void in_handler(void) {
  signal(SIGUSR1, on_signal);
  raise(SIGUSR1);
}

// It is in the vDSO most of the time.
OWN_FRAME void in_clock(void) {
  for (struct timespec now; clock_gettime(CLOCK_MONOTONIC, &now) == 0;) continue;
}

// A stop would end this call and the next two. Only its frame pointer leads out of this function.
OWN_FRAME void in_epoll(size_t count) {
  epoll_wait(epoll_create(1), alloca(count * sizeof(struct epoll_event)), 1, -1);
}

// The C library makes this call in a leaf function.
OWN_FRAME void in_semaphore(void) { semop(semget(IPC_PRIVATE, 1, 0600), &(struct sembuf){.sem_op = -1}, 1); }

OWN_FRAME void in_pointer(void) {
  void (*volatile wait)(void) = in_semaphore;
  wait();
}

OWN_FRAME void misbehave(const char* manner) {
  puts("waiting");
  fflush(stdout);
  if (!strcmp(manner, "sleep")) in_sleep();
  if (!strcmp(manner, "handler")) in_handler();
  if (!strcmp(manner, "clock")) in_clock();
  if (!strcmp(manner, "epoll")) in_epoll(strlen(manner));
  if (!strcmp(manner, "semaphore")) in_semaphore();
  if (!strcmp(manner, "pointer")) in_pointer();
  puts("disturbed");
  exit(1);
}

int main(int argc, char** argv) {
  const int rank = rank_from_launcher();
  if (rank >= 0 && rank + 1 < argc && strcmp(argv[rank + 1], "none") != 0) misbehave(argv[rank + 1]);
  MPI_Init(&argc, &argv);
  return MPI_Finalize();
}
