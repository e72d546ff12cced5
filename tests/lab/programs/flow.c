// A flow solver: flow [MODE [RANK]]. The mode adds one habit of real programs, on that rank or on all.
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <netdb.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kDeadlineSeconds = 280, kHaloBytes = 32768, kBlockBytes = 65536, kPauseMicroseconds = 50000 };

static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ready_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ready_changed = PTHREAD_COND_INITIALIZER;
static bool ready;

static void Die(const char* what) {
  perror(what);
  exit(1);
}

static int RankFromEnvironment(void) {
  const char* names[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
  for (int i = 0; i < 3; ++i) {
    if (getenv(names[i])) return atoi(getenv(names[i]));
  }
  return 0;
}

static void Start(void* (*work)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, NULL) || pthread_detach(thread)) Die("pthread_create");
}

static void SayReady(void) {
  pthread_mutex_lock(&ready_mutex);
  ready = true;
  pthread_cond_signal(&ready_changed);
  pthread_mutex_unlock(&ready_mutex);
}

static void StartAndAwait(void* (*work)(void*)) {
  Start(work);
  pthread_mutex_lock(&ready_mutex);
  while (!ready) pthread_cond_wait(&ready_changed, &ready_mutex);
  pthread_mutex_unlock(&ready_mutex);
}

static void* QueryMaterials(void* unused) {
  struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *server;
  if (getaddrinfo("login", "5432", &hints, &server)) Die("login");
  int fd = socket(server->ai_family, SOCK_STREAM, 0);
  char reply;
  if (connect(fd, server->ai_addr, server->ai_addrlen)) Die("connect");
  if (write(fd, "materials\n", 10) < 0 || read(fd, &reply, 1) < 0) Die("materials");
  freeaddrinfo(server);
  close(fd);
  SayReady();
  return unused;
}

static void ReadAll(const char* path, int pause_microseconds) {
  static char block[kBlockBytes];
  int fd = open(path, O_RDONLY);
  if (fd < 0) Die(path);
  while (read(fd, block, sizeof block) > 0) {
    if (pause_microseconds) usleep(pause_microseconds);
  }
  close(fd);
}

static void* LoadMesh(void* unused) {
  ReadAll("forcing.bin", kPauseMicroseconds);
  SayReady();
  return unused;
}

static void* RotateLog(void* unused) {
  pthread_mutex_lock(&log_mutex);
  SayReady();
  sleep(1);  // Makes it certain that the fork copies a mutex that is held.
  pthread_mutex_unlock(&log_mutex);
  return unused;
}

static void ConvertInChild(void) {
  StartAndAwait(RotateLog);
  pid_t child = fork();
  if (child < 0) Die("fork");
  if (child == 0) {
    alarm(kDeadlineSeconds);
    pthread_mutex_lock(&log_mutex);
    _exit(0);
  }
  waitpid(child, NULL, 0);
}

static void* UpdateIndex(void* unused) {
  int fd = open("index.lock", O_RDWR | O_CREAT, 0644);
  if (fd < 0 || flock(fd, LOCK_EX)) Die("index.lock");
  close(fd);
  return unused;
}

// Leaves too few descriptors for MPI_Init, and enough for the program's own work.
static void LeakTiles(void) {
  int last = -1;
  for (int fd; (fd = open("tiles.bin", O_RDONLY | O_CREAT, 0644)) >= 0;) last = fd;
  for (int i = 0; i < 3; ++i) close(last - i);
}

static void WriteCheckpoint(void) {
  static const char block[kBlockBytes];
  int fd = open("/tmp/checkpoint.bin", O_WRONLY | O_CREAT, 0644);
  for (int i = 0; i < 2000; ++i) {
    if (write(fd, block, sizeof block) < 0) Die("checkpoint.bin");
    usleep(kPauseMicroseconds);
  }
  close(fd);
}

static void BeforeInit(const char* mode) {
  if (!strcmp(mode, "materials")) StartAndAwait(QueryMaterials);
  if (!strcmp(mode, "mesh")) StartAndAwait(LoadMesh);
  if (!strcmp(mode, "stream")) ReadAll("/tmp/inflow.fifo", 0);
  if (!strcmp(mode, "convert")) ConvertInChild();
  if (!strcmp(mode, "index")) UpdateIndex(NULL);
  if (!strcmp(mode, "index-aside")) Start(UpdateIndex);
  if (!strcmp(mode, "tiles")) LeakTiles();
  if (!strcmp(mode, "backup") && system("cp -i case.in case.bak")) Die("cp");
  for (int cell = 0; !strcmp(mode, "verbose") && cell < 50000; ++cell) {
    fprintf(stderr, "warning: cell %d has a skewness above 0.95\n", cell);
  }
}

int main(int argc, char** argv) {
  alarm(kDeadlineSeconds);
  bool chosen = argc == 2 || (argc > 2 && atoi(argv[2]) == RankFromEnvironment());
  const char* mode = chosen ? argv[1] : "";
  BeforeInit(mode);

  int provided, rank, size;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  // The first collective uses every link, with messages of several packets.
  char* sent = calloc(size, kHaloBytes);
  char* received = calloc(size, kHaloBytes);
  MPI_Alltoall(sent, kHaloBytes, MPI_BYTE, received, kHaloBytes, MPI_BYTE, MPI_COMM_WORLD);
  free(sent);
  free(received);

  for (int step = 1; step < kDeadlineSeconds; ++step) {
    double courant = 1.0 / step;
    MPI_Allreduce(MPI_IN_PLACE, &courant, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("step %d of %d ranks\n", step, size);
    fflush(stdout);
    if (step == 2 && !strcmp(mode, "checkpoint")) WriteCheckpoint();
    sleep(1);
  }
  MPI_Finalize();
  return 0;
}
