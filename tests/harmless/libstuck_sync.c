/* Preloaded, it stands for a file system that dies while a file is written. */
#include <unistd.h>

int fsync(int fd) {
  (void)fd;
  for (;;) pause();
}
