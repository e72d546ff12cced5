# This is loaded into other people's programs, so it gets neither wireup_options nor sanitizers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(wireup-trace-recorder MODULE ${sources})
set_target_properties(wireup-trace-recorder PROPERTIES
  C_STANDARD 11 C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(wireup-trace-recorder PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(wireup-trace-recorder PRIVATE _GNU_SOURCE)
# Fortified headers define read() and recv() themselves, and link-time optimisation loses the .symver lines of libc.h.
target_compile_options(wireup-trace-recorder PRIVATE
  -U_FORTIFY_SOURCE -fno-lto -Wall -Wextra -Wshadow $<$<BOOL:${WIREUP_WERROR}>:-Werror>)
# Before glibc 2.34 the dl* functions are in libdl, which a newer linker would see no need for.
target_link_options(wireup-trace-recorder PRIVATE -Wl,-z,defs -Wl,--push-state,--no-as-needed -l:libdl.so.2 -Wl,--pop-state)
# Each segment costs every process of the job a mapping and its page faults.
target_link_options(wireup-trace-recorder PRIVATE -Wl,-z,noseparate-code)
install(TARGETS wireup-trace-recorder LIBRARY DESTINATION lib)

# For the folders that include format.h.
add_library(wireup_record_format INTERFACE)
