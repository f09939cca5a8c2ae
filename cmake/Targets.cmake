# Settings for weirline's own targets. Nothing here leaks into a project that embeds it.

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    find_program(CCACHE ccache)
    if(CCACHE)
        set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
    endif()
endif()

function(weirline_target name)
    target_compile_features(${name} PUBLIC cxx_std_20)
    set_target_properties(${name} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
    # g++ 12 sees overlapping copies in plain std::string concatenation (its bug 105329).
    target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion
        $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -fno-semantic-interposition>
        $<$<BOOL:${WEIRLINE_WERROR}>:-Werror>)
endfunction()

# weirline_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) makes the static library weirline_NAME.
function(weirline_library name)
    cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
    add_library(weirline_${name} STATIC ${ARG_SOURCES})
    weirline_target(weirline_${name})
    target_link_libraries(weirline_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
