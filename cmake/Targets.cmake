# The options that all of the project's C++ is compiled with.
add_library(wireup_options INTERFACE)
target_include_directories(wireup_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
# Designated initialisers leave out fields on purpose, so that warning is off.
target_compile_options(wireup_options INTERFACE
  -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers $<$<BOOL:${WIREUP_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # These fire inside the standard library's own strings and optionals (GCC bugs 105329 and 80635); the second in GCC 14 too.
  target_compile_options(wireup_options INTERFACE -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND WIREUP_UNITY)
  # GCC takes every included file for a header.
  target_compile_options(wireup_options INTERFACE -Wno-subobject-linkage)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Clang finds a deprecated call inside std::stable_sort of libstdc++ 12.
  target_compile_options(wireup_options INTERFACE -Wno-deprecated-declarations)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # char is unsigned there. Most tests run on x86-64 alone, so text must compare the same way on both.
  target_compile_options(wireup_options INTERFACE -fsigned-char)
endif()
if(WIREUP_SANITIZE)
  target_compile_options(wireup_options INTERFACE -fsanitize=${WIREUP_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(wireup_options INTERFACE -fsanitize=${WIREUP_SANITIZE})
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# wireup_library(NAME [USES folder...] [LINKS library...])
# Makes the current folder a library. It may include the folders that USES names, and those that all may use; any other
# include fails the build. Its files may be compiled as one, so their private names must differ.
function(wireup_library name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  set(for_all base model runtimes catalogue)  # Each of these may use those before it.
  list(FIND for_all ${name} place)
  list(SUBLIST for_all 0 ${place} for_all)
  set(uses ${for_all} ${ARG_USES})
  list(TRANSFORM uses PREPEND wireup_)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
  list(TRANSFORM uses REPLACE ".+" "$<TARGET_PROPERTY:\\0,SOURCE_DIR>" OUTPUT_VARIABLE allowed)
  add_custom_command(OUTPUT includes.checked DEPENDS ${sources} ${headers} COMMENT "Checking the includes of ${name}"
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} "-DALLOWED=${allowed}"
      -P ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked VERBATIM)

  add_library(wireup_${name} STATIC ${sources} includes.checked)
  set_target_properties(wireup_${name} PROPERTIES UNITY_BUILD ${WIREUP_UNITY})
  target_link_libraries(wireup_${name} PUBLIC wireup_options ${uses} ${ARG_LINKS})
endfunction()

# wireup_tests(NAME [USES folder...] [LINKS library...])
# Makes one GoogleTest program of the current folder's *_test.cpp files.
function(wireup_tests name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
  list(TRANSFORM ARG_USES PREPEND wireup_)
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${WIREUP_UNITY})
  target_link_libraries(${name}_tests PRIVATE wireup_test_support ${ARG_USES} ${ARG_LINKS} GTest::gmock_main)
  target_compile_options(${name}_tests PRIVATE -O0)  # Optimising test bodies only costs build time.
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()
