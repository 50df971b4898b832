include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS faust EXPORT faust INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS faust_cli faust-agent)
install(DIRECTORY advert/include/faust framework/include/faust TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY hostfiles/repository/ DESTINATION "${CMAKE_INSTALL_DATADIR}/faust/hosts")
install(FILES hostfiles/hosts.xsd DESTINATION "${CMAKE_INSTALL_DATADIR}/faust")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/faust")
install(EXPORT faust NAMESPACE faust:: FILE faust-config.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(faust-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/faust-config-version.cmake" DESTINATION "${package_folder}")

# Paths are relative to the file itself, since the prefix can be chosen at installation.
file(RELATIVE_PATH includes_from_libraries "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/faust.pc.in faust.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/faust.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
