wireup_library(exporters USES diagnosis report LINKS PkgConfig::zstd)

# The web page's sources become strings in the program, so that it stays one file.
foreach(part page.html page.css elements.js lanes.js drawing.js timeline.js messages.js stacks.js hosts.js
             waits.js sections.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${part})
  file(READ page/${part} content)
  cmake_path(GET part EXTENSION kind)
  string(APPEND PAGE${kind} "${content}")
endforeach()
configure_file(page/sources.h.in generated/page_sources.h @ONLY)
target_include_directories(wireup_exporters SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
