# What `cmake --install` and CPack deliver. The recorder installs itself, into the lib beside bin where `run` looks.
install(TARGETS wireup-trace RUNTIME DESTINATION bin)

# The man page lists the causes of data/causes.toml.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS data/causes.toml)
file(READ data/causes.toml causes)
string(REPLACE ";" "," causes "${causes}")
string(REGEX MATCHALL "\\[cause\\.[a-z0-9-]+\\]\nheadline = [^\n]+" causes "${causes}")
list(TRANSFORM causes REPLACE "^.cause.([a-z0-9-]+).\nheadline = .(.*).$" ".TP\n.B \\1\n\\2")
list(JOIN causes "\n" MAN_CAUSES)
string(REPLACE "-" "\\-" MAN_CAUSES "${MAN_CAUSES}")
configure_file(packaging/wireup-trace.1.in wireup-trace.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/wireup-trace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME wireup-trace)
install(FILES packaging/completion.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _wireup-trace)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(WIREUP_PORTABLE_FILES)
  install(DIRECTORY ${WIREUP_PORTABLE_FILES}/licences DESTINATION ${CMAKE_INSTALL_DOCDIR})
  # The compiler adds its own library directory to all that it links.
  install(CODE [[
    foreach(file bin/wireup-trace lib/libwireup-trace-recorder.so)
      file(RPATH_REMOVE FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${file}")
    endforeach()]])
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The wireup-trace maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Attaches to a running job, and names the phase, the rank or host, and the cause.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")  # CPack would ask the machine that builds.
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openssh-client)
include(CPack)
