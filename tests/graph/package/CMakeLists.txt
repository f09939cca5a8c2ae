# A user's project. FROM says how it gets weirline: find_package, or else a git URL for FetchContent.
cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES CXX)

if(FROM)
    include(FetchContent)
    FetchContent_Declare(weirline GIT_REPOSITORY ${FROM} GIT_TAG HEAD)
    FetchContent_MakeAvailable(weirline)
else()
    find_package(weirline REQUIRED)
endif()

add_executable(app ${EXAMPLES}/squares.cpp)
target_link_libraries(app PRIVATE weirline::weirline)
target_compile_options(app PRIVATE -Wall -Wextra -Werror)

if(TARGET weirline::stages)
    add_executable(runner ${EXAMPLES}/own_kind.cpp)
    target_link_libraries(runner PRIVATE weirline::stages)
endif()
