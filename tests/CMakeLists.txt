find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(support)

# Every other folder with a CMakeLists.txt tests the folder of src/ that has its name.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/support/CMakeLists.txt$")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

add_library(tsan_options OBJECT tsan_options.cpp)
if(WIREUP_SANITIZE MATCHES "thread")
  target_link_libraries(wireup-trace PRIVATE tsan_options)
endif()
