set(weirline_part stages)

# Each kind is a target of its own, and sees only the framework's public headers and stages/support.
function(weirline_stage name)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
    if(NOT sources)
        return()
    endif()
    weirline_library(stage_${name} SOURCES ${sources} PRIVATE weirline_stage_support fmt::fmt ${ARGN})
    set(kinds ${kinds} weirline_stage_${name} PARENT_SCOPE)
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
weirline_library(stage_support
    SOURCES ${support_sources}
    PUBLIC weirline_config weirline_state ICU::uc
    PRIVATE weirline_found::modest m fmt::fmt PkgConfig::weirline_libbrotlidec PkgConfig::weirline_libzstd ZLIB::ZLIB)
target_include_directories(weirline_stage_support PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)

weirline_stage(read weirline_found::csv)
weirline_stage(fetch CURL::libcurl PkgConfig::weirline_libidn2)
target_compile_definitions(weirline_stage_fetch PRIVATE WEIRLINE_VERSION="${PROJECT_VERSION}")
file(GLOB html_sources CONFIGURE_DEPENDS decode/html/*.cpp)
weirline_library(html
    SOURCES ${html_sources}
    PRIVATE weirline_stage_support fmt::fmt weirline_found::modest m PkgConfig::weirline_gmime_3_0)
weirline_stage(decode
    weirline_html weirline_stage_read ICU::i18n OpenSSL::Crypto PkgConfig::weirline_expat
    PkgConfig::weirline_gmime_3_0 PkgConfig::weirline_libarchive PkgConfig::weirline_libmagic)
weirline_stage(embed weirline_stage_fetch CURL::libcurl)
weirline_stage(chunk ${kinds} CURL::libcurl OpenSSL::Crypto PkgConfig::weirline_libpcre2_8)
weirline_stage(transform OpenSSL::Crypto PkgConfig::weirline_lua5_4_c__)
weirline_stage(exec)
weirline_stage(write weirline_found::csv)
weirline_stage(sqlite)
weirline_stage(nats PkgConfig::weirline_libnats)

weirline_library(stages SOURCES builtin.cpp PUBLIC weirline::weirline weirline::yaml PRIVATE ${kinds})
