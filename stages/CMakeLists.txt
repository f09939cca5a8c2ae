set(weirline_part stages)

# Each kind is a target of its own, and sees only the framework's public headers and stages/support.
function(weirline_stage name)
    cmake_parse_arguments(ARG "" "" "SOURCES;PRIVATE" ${ARGN})
    list(TRANSFORM ARG_SOURCES PREPEND ${name}/)
    weirline_library(stage_${name} SOURCES ${ARG_SOURCES} PRIVATE weirline_stage_support fmt::fmt ${ARG_PRIVATE})
    set(kinds ${kinds} weirline_stage_${name} PARENT_SCOPE)
endfunction()

weirline_library(stage_support
    SOURCES support/charset.cpp support/compression.cpp
    PUBLIC weirline_config weirline_state ICU::uc
    PRIVATE PkgConfig::weirline_libzstd ZLIB::ZLIB)
target_include_directories(weirline_stage_support PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)

weirline_stage(read
    SOURCES csv_layout.cpp csv_reader.cpp csv_rows.cpp file_walk.cpp input_file.cpp line_reader.cpp read.cpp
            record_reader.cpp
    PRIVATE weirline_found::csv)
weirline_stage(fetch
    SOURCES fetch.cpp fetcher.cpp http_client.cpp http_errors.cpp pager.cpp request_template.cpp transfer.cpp
            unpacker.cpp url.cpp
    PRIVATE CURL::libcurl)
target_compile_definitions(weirline_stage_fetch PRIVATE WEIRLINE_VERSION="${PROJECT_VERSION}")
weirline_stage(decode
    SOURCES base64.cpp decode.cpp html_text.cpp html_tree.cpp media_type.cpp
    PRIVATE weirline_found::modest m OpenSSL::Crypto PkgConfig::weirline_libmagic)
weirline_stage(chunk
    SOURCES boundaries.cpp chunk.cpp splitter.cpp)
weirline_stage(transform
    SOURCES evaluator.cpp lua_code.cpp lua_helpers.cpp lua_sandbox.cpp lua_values.cpp transform.cpp
    PRIVATE OpenSSL::Crypto PkgConfig::weirline_lua5_4_c__)
weirline_stage(write
    SOURCES durable_files.cpp durable_stream.cpp files_sink.cpp formatter.cpp staged_files.cpp stream_sink.cpp
            write.cpp
    PRIVATE weirline_found::csv)

weirline_library(stages SOURCES builtin.cpp PUBLIC weirline::weirline weirline::yaml PRIVATE ${kinds})
