file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wireup-trace ${sources})
target_link_libraries(wireup-trace PRIVATE
  wireup_agent
  wireup_attach
  wireup_exporters
  wireup_importers
  wireup_run
  wireup_tui
  wireup_watch
  CLI11::CLI11)
# Binding to the shared C++ library is part of the program's start, which every agent pays for. Compute hosts also often
# have an older one than the compiler's module. Some distributions install the archive separately.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ HAS_STATIC_LIBSTDCXX)
if(HAS_STATIC_LIBSTDCXX AND NOT WIREUP_SANITIZE)
  target_link_options(wireup-trace PRIVATE -static-libstdc++)
endif()
add_dependencies(wireup-trace wireup-trace-recorder)
set_target_properties(wireup-trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD ${WIREUP_UNITY})
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)  # It runs once, and is slow to optimise.
