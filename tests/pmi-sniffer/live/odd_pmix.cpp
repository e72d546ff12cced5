// A PMIx library whose classes look familiar, and whose globals hold no list where one should be.
#include <array>
#include <cstdint>

struct PmixClass {
  const char* name = nullptr;
  std::array<std::uint64_t, 6> functions{};
  std::uint64_t size = 0;
};

extern "C" {
[[gnu::visibility("default")]] PmixClass pmix_object_t_class{.name = "pmix_object_t", .size = 16};
[[gnu::visibility("default")]] PmixClass pmix_list_item_t_class{.name = "pmix_list_item_t", .size = 40};
[[gnu::visibility("default")]] std::array<std::uint64_t, 32> pmix_ptl_base{1, 2, 3};
}
