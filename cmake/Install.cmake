# The installed tree, its CMake package, and the .deb.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weirline)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/weirline-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/weirline-config.cmake ${PROJECT_BINARY_DIR}/weirline-config-version.cmake
        DESTINATION ${package_folder})
install(EXPORT weirline-core NAMESPACE weirline:: DESTINATION ${package_folder})
install(DIRECTORY framework/include/weirline TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

if(with_stages)
    install(TARGETS weirline_cli)
    install(EXPORT weirline-stages NAMESPACE weirline:: DESTINATION ${package_folder})
    get_property(used GLOBAL PROPERTY weirline_used_libraries)
    list(REMOVE_DUPLICATES used)
    file(CONFIGURE OUTPUT weirline-libraries.cmake CONTENT "set(weirline_libraries @used@)\n" @ONLY)
    install(FILES cmake/StageLibraries.cmake ${PROJECT_BINARY_DIR}/weirline-libraries.cmake DESTINATION ${package_folder})
    install(DIRECTORY pipelines DESTINATION ${CMAKE_INSTALL_DATADIR}/weirline
            FILES_MATCHING PATTERN *.yaml PATTERN examples EXCLUDE PATTERN runner EXCLUDE)
endif()

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The weirline project")
    set(CPACK_PACKAGE_DESCRIPTION "The weirline command, and the C++20 library with its CMake package.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    # The binary's libraries are read from the binary. The rest is what it cannot show.
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, libtbb-dev (>= 2021.8), poppler-data, poppler-utils")
    string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS
        libarchive-dev libbrotli-dev libcsv-dev libcurl4-openssl-dev libexpat1-dev libfmt-dev
        libgmime-3.0-dev libicu-dev libidn2-dev
        liblua5.4-dev libmagic-dev libmodest-dev libpcre2-dev libpq-dev libsimdjson-dev libsqlite3-dev libssl-dev
        libyaml-cpp-dev libzstd-dev pkg-config zlib1g-dev)
    include(CPack)
endif()
