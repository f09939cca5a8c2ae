find_package(Threads REQUIRED)
find_package(TBB 2021.8 REQUIRED)

if(WEIRLINE_STAGES)
    find_package(CLI11 REQUIRED)
    find_package(CURL 7.88 REQUIRED)
    find_package(fmt REQUIRED)
    find_package(ICU REQUIRED COMPONENTS uc)
    find_package(OpenSSL REQUIRED COMPONENTS Crypto)
    find_package(simdjson REQUIRED)
    find_package(yaml-cpp REQUIRED)
    find_package(ZLIB REQUIRED)

    find_package(PkgConfig REQUIRED)
    # The C++ build of Lua raises errors as exceptions, so they run our destructors.
    pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.4-c++)
    pkg_check_modules(magic REQUIRED IMPORTED_TARGET libmagic)
    pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

    # These two ship neither a CMake nor a pkg-config file.
    find_library(WEIRLINE_CSV_LIBRARY csv REQUIRED)
    find_library(WEIRLINE_MODEST_LIBRARY modest REQUIRED)
endif()
