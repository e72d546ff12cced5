# In place of Dependencies.cmake for scripts/package: the same targets, made of Debian's static archives, for a
# compiler whose sysroot is an older glibc. WIREUP_PORTABLE_FILES holds the libraries' headers and archives alone,
# because /usr/include and /usr/lib would bring the newer glibc with them.
find_package(Threads REQUIRED)

function(portable_dependency name)
  list(TRANSFORM ARGN PREPEND ${WIREUP_PORTABLE_FILES}/lib/lib)
  list(TRANSFORM ARGN APPEND .a)
  add_library(${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${name} INTERFACE ${WIREUP_PORTABLE_FILES}/include)
  target_link_libraries(${name} INTERFACE ${ARGN} ${CMAKE_DL_LIBS})
endfunction()

portable_dependency(ZLIB::ZLIB z)
portable_dependency(nlohmann_json::nlohmann_json)
portable_dependency(CLI11::CLI11)
portable_dependency(PkgConfig::elfutils dw elf lzma bz2 z)
portable_dependency(PkgConfig::hwloc hwloc)
portable_dependency(fmt::fmt)
portable_dependency(PkgConfig::re2 re2)
target_link_libraries(PkgConfig::re2 INTERFACE Threads::Threads)
portable_dependency(PkgConfig::zstd zstd)
target_link_libraries(PkgConfig::zstd INTERFACE Threads::Threads)
portable_dependency(rapidjson_headers)
portable_dependency(toml_headers)
portable_dependency(Portable::unwind unwind-generic unwind lzma)
set(UNWIND_LIBRARY Portable::unwind)
portable_dependency(Portable::ncurses ncursesw tinfo)
set(ncurses_LINK_LIBRARIES Portable::ncurses)

# Debian has no archive of fmt, nor of the udev that its hwloc calls.
add_library(portable_parts STATIC packaging/portable/fmt.cpp packaging/portable/no_udev.c)
target_include_directories(portable_parts SYSTEM PRIVATE ${WIREUP_PORTABLE_FILES}/include)
target_link_libraries(fmt::fmt INTERFACE portable_parts)
target_link_libraries(PkgConfig::hwloc INTERFACE portable_parts)

# Debian's archives are not all position-independent. GCC's own unwinder must be chosen before libunwind is seen,
# which defines the same functions and would take charge of our C++ exceptions.
string(APPEND CMAKE_EXE_LINKER_FLAGS
  " -no-pie -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,--undefined=_Unwind_Resume -lgcc_eh")
add_compile_options(-ffunction-sections -fdata-sections)
