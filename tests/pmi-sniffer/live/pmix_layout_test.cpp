#include <dlfcn.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "pmi-sniffer/live/pmix_requests.h"

namespace wireup::live {
namespace {

using testing::HasSubstr;

ProcessImage own_image() {
  const Pid self{::getpid()};
  return {self, std::make_shared<proc::Mappings>(*proc::read_mappings(self)), std::make_shared<ModuleCache>()};
}

TEST(PmixLayout, OneThatIsNotKnownIsAnErrorAndNotAnIdleRank) {
  EXPECT_THAT(*pmix_requests_of(own_image()), testing::IsEmpty());

  void* const library = ::dlopen(ODD_PMIX, RTLD_NOW);
  ASSERT_NE(library, nullptr);
  EXPECT_THAT(pmix_requests_of(own_image()).error().message, HasSubstr("is not in its place"));
  EXPECT_THAT(pmix_collectives_of(own_image()).error().message, HasSubstr("no pmix_server_globals"));

  constexpr std::size_t kSizeField = 7;
  static_cast<std::uint64_t*>(::dlsym(library, "pmix_list_item_t_class"))[kSizeField] += 16;
  EXPECT_THAT(pmix_requests_of(own_image()).error().message, HasSubstr("debug build"));
  ::dlclose(library);
}

}  // namespace
}  // namespace wireup::live
