# The libraries behind weirline::yaml and weirline::stages. The build and the installed package both use this.

# Sets `missing` to those that are not installed.
function(weirline_find_stage_libraries missing)
    set(absent "")
    foreach(request CURL:7.88 fmt ICU:COMPONENTS:i18n:uc OpenSSL:COMPONENTS:Crypto simdjson SQLite3 yaml-cpp ZLIB PkgConfig)
        string(REPLACE ":" ";" request ${request})
        list(GET request 0 name)
        find_package(${request} QUIET)
        if(NOT ${name}_FOUND)
            list(APPEND absent ${name})
        endif()
    endforeach()

    # The C++ build of Lua raises errors as exceptions, so they run our destructors.
    foreach(name cpp-httplib expat gmime-3.0 libarchive libbrotlidec libidn2 libmagic libnats libpcre2-8 libzstd lua5.4-c++)
        string(MAKE_C_IDENTIFIER weirline_${name} prefix)
        if(PkgConfig_FOUND)
            pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${name})
        endif()
        if(NOT TARGET PkgConfig::${prefix})
            list(APPEND absent ${name})
        endif()
    endforeach()

    # These ship neither a CMake nor a pkg-config file.
    foreach(name csv modest)
        find_library(weirline_${name}_file ${name})
        if(NOT weirline_${name}_file)
            list(APPEND absent lib${name})
        elseif(NOT TARGET weirline_found::${name})
            add_library(weirline_found::${name} UNKNOWN IMPORTED)
            set_target_properties(weirline_found::${name} PROPERTIES IMPORTED_LOCATION ${weirline_${name}_file})
        endif()
    endforeach()
    set(${missing} ${absent} PARENT_SCOPE)
endfunction()
