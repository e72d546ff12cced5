// Stands in for a GPU's OpenCL driver, which greets the MPS daemon when it is first asked for its platforms.
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { kPlatformNotFound = -1001 };

int clIcdGetPlatformIDsKHR(unsigned room, void** platforms, unsigned* count) {
  struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "/tmp/nvidia-mps/control"};
  int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  char reply;
  if (connect(fd, (struct sockaddr*)&address, sizeof address) == 0) recv(fd, &reply, 1, 0);
  close(fd);
  if (count) *count = 0;
  return kPlatformNotFound;
}

int clGetPlatformInfo(void* platform, unsigned name, size_t room, void* value, size_t* size) {
  return kPlatformNotFound;
}

void* clGetExtensionFunctionAddress(const char* name) {
  if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return clIcdGetPlatformIDsKHR;
  if (!strcmp(name, "clGetPlatformInfo")) return clGetPlatformInfo;
  return NULL;
}
