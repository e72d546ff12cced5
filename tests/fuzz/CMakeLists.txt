# A fuzz target is NAME_fuzz.cpp, with the inputs that it starts from in seeds/NAME/, here or in the build directory.
# It is always built under ASan and UBSan: as a test that tries seeded mutations, or with WIREUP_LIBFUZZER as a libFuzzer
# program (scripts/fuzz).
option(WIREUP_LIBFUZZER "Link the fuzz targets with Clang's libFuzzer" OFF)
if(WIREUP_SANITIZE MATCHES "thread")
  return()
endif()

add_library(wireup_fuzzing INTERFACE)
target_link_libraries(wireup_fuzzing INTERFACE wireup_options)
target_include_directories(wireup_fuzzing INTERFACE ${PROJECT_SOURCE_DIR}/tests)
set(sanitizers -fsanitize=address,undefined $<$<BOOL:${WIREUP_LIBFUZZER}>:-fsanitize=fuzzer>)
target_compile_options(wireup_fuzzing INTERFACE
  ${sanitizers} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -g1 $<IF:$<BOOL:${WIREUP_LIBFUZZER}>,-O1,-O0>)
# A folder's library defines the sanitized functions again. The first definition wins, and that is the sanitized one.
target_link_options(wireup_fuzzing INTERFACE ${sanitizers} LINKER:--allow-multiple-definition)
if(NOT WIREUP_LIBFUZZER)
  add_library(wireup_seeded_main STATIC seeded_main.cpp)
  target_link_libraries(wireup_seeded_main PRIVATE wireup_base)
endif()
add_custom_target(fuzz_targets)

# wireup_fuzz(GROUP TARGETS name... SANITIZES pattern... USES folder... [ROUNDS count])
# Only the files of src/ that fit the patterns are compiled a second time; the rest comes from the folders' libraries.
function(wireup_fuzz group)
  cmake_parse_arguments(ARG "" "ROUNDS" "TARGETS;SANITIZES;USES" ${ARGN})
  list(TRANSFORM ARG_SANITIZES PREPEND ${PROJECT_SOURCE_DIR}/src/)
  list(TRANSFORM ARG_USES PREPEND wireup_)
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SANITIZES})
  if(WIREUP_SANITIZE)  # The libraries are sanitized already.
    add_library(${group}_sanitized INTERFACE)
    target_link_libraries(${group}_sanitized INTERFACE wireup_fuzzing ${ARG_USES})
  else()
    add_library(${group}_sanitized OBJECT ${sources})
    set_target_properties(${group}_sanitized PROPERTIES UNITY_BUILD ${WIREUP_UNITY})
    set_target_properties(${group}_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # clang-tidy sees each file once.
    target_link_libraries(${group}_sanitized PUBLIC wireup_fuzzing ${ARG_USES})
  endif()
  foreach(name IN LISTS ARG_TARGETS)
    add_executable(${name}_fuzz ${name}_fuzz.cpp)
    target_link_libraries(${name}_fuzz PRIVATE ${group}_sanitized $<TARGET_NAME_IF_EXISTS:wireup_seeded_main>)
    add_dependencies(fuzz_targets ${name}_fuzz)
    set(seeds ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
    if(NOT EXISTS ${seeds})
      set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds/${name})
    endif()
    add_test(NAME ${name}_fuzz COMMAND ${name}_fuzz ${seeds} ${ARG_ROUNDS})
    set_tests_properties(${name}_fuzz PROPERTIES TIMEOUT 300)
  endforeach()
endfunction()

wireup_fuzz(wire TARGETS pmi pmix record SANITIZES pmi-sniffer/wire/*.cpp base/text.cpp model/process_mapping.cpp USES wire)
if(NOT WIREUP_LIBFUZZER)  # No length or count in a small input may lead to a large allocation.
  set_tests_properties(pmi_fuzz pmix_fuzz record_fuzz PROPERTIES ENVIRONMENT ASAN_OPTIONS=max_allocation_size_mb=4)
endif()
wireup_fuzz(tracer TARGETS elf stack
  SANITIZES tracer/module*.cpp tracer/unwinder.cpp tracer/x86_64.cpp tracer/aarch64_code.cpp probes/binary.cpp USES tracer probes ROUNDS 1000)
wireup_fuzz(reports TARGETS frames capture
  SANITIZES protocol/framing.cpp attach/merger.cpp model/capture_json_read.cpp model/json_reader.cpp
            model/json_fillers.cpp model/validate.cpp
  USES attach exporters ROUNDS 500)
add_executable(frame_seeds frame_seeds.cpp)
target_include_directories(frame_seeds PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(frame_seeds PRIVATE -O0)
target_link_libraries(frame_seeds PRIVATE wireup_protocol)
add_custom_command(TARGET frame_seeds POST_BUILD COMMAND frame_seeds seeds/frames
  ${CMAKE_CURRENT_SOURCE_DIR}/seeds/capture/mpich4 ${CMAKE_CURRENT_SOURCE_DIR}/seeds/capture/ompi4)
add_dependencies(frames_fuzz frame_seeds)
wireup_fuzz(importers TARGETS log packed SANITIZES importers/*.cpp USES importers diagnosis ROUNDS 1000)
wireup_fuzz(conclusions TARGETS whole_capture
  SANITIZES diagnosis/*.cpp diagnosis/*/*.cpp report/*.cpp report/*/*.cpp exporters/*.cpp
  USES importers exporters tui ROUNDS 300)
if(NOT WIREUP_SANITIZE)
  target_include_directories(conclusions_sanitized SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/src/exporters/generated)
endif()
target_compile_definitions(whole_capture_fuzz PRIVATE WIREUP_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
