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
    # In a unity build it takes each source for a header, and warns of their anonymous namespaces.
    target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion
        $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-subobject-linkage -fno-semantic-interposition>
        $<$<BOOL:${WEIRLINE_WERROR}>:-Werror>)
endfunction()

# weirline_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) makes the static library weirline_NAME.
# It is installed with the part that `weirline_part` names, if any.
function(weirline_library name)
    cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
    add_library(weirline_${name} STATIC ${ARG_SOURCES})
    weirline_target(weirline_${name})
    target_link_libraries(weirline_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
    if(weirline_part)
        weirline_export(weirline_${name} internal_${name})
    endif()
    # A project that embeds weirline builds only what it links.
    if(NOT WEIRLINE_INSTALL AND NOT PROJECT_IS_TOP_LEVEL)
        set_target_properties(weirline_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
endfunction()

# The same for all the sources below `folder`. Those who link the library include its headers as
# "folder/name.hpp". They get them through a link, since the folder's parent would show every other folder too.
function(weirline_folder name folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    weirline_library(${name} SOURCES ${sources} ${ARGN})
    set(link ${CMAKE_CURRENT_BINARY_DIR}/headers/${name}/${folder})
    cmake_path(GET link PARENT_PATH parent)
    file(MAKE_DIRECTORY ${parent})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${link} SYMBOLIC)
    target_include_directories(weirline_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/headers/${name}>)
endfunction()

function(weirline_export target name)
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    if(WEIRLINE_INSTALL)
        install(TARGETS ${target} EXPORT weirline-${weirline_part} ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/weirline)
    endif()
endfunction()

# Makes weirline::NAME, one of the targets that users link.
function(weirline_public_target name)
    add_library(weirline_api_${name} INTERFACE)
    target_link_libraries(weirline_api_${name} INTERFACE ${ARGN})
    add_library(weirline::${name} ALIAS weirline_api_${name})
    weirline_export(weirline_api_${name} ${name})
endfunction()
