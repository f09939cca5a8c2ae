# find_package(weirline) gives weirline::weirline, which needs oneTBB alone. It gives weirline::yaml and
# weirline::stages too if their libraries are installed; name them as COMPONENTS to insist.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(TBB)
include(${CMAKE_CURRENT_LIST_DIR}/weirline-core.cmake)

set(weirline_missing "a weirline that was built with WEIRLINE_STAGES")
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/weirline-stages.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/StageLibraries.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/weirline-libraries.cmake)
    weirline_find_libraries(weirline_missing ${weirline_libraries})
    if(NOT weirline_missing)
        include(${CMAKE_CURRENT_LIST_DIR}/weirline-stages.cmake)
    endif()
endif()

foreach(weirline_component IN LISTS weirline_FIND_COMPONENTS)
    if(TARGET weirline::${weirline_component})
        set(weirline_${weirline_component}_FOUND TRUE)
    elseif(weirline_FIND_REQUIRED_${weirline_component})
        set(weirline_FOUND FALSE)
        set(weirline_NOT_FOUND_MESSAGE "the components are weirline, yaml and stages")
        if(weirline_component MATCHES "^(yaml|stages)$")
            set(weirline_NOT_FOUND_MESSAGE "weirline::${weirline_component} needs ${weirline_missing}")
        endif()
    endif()
endforeach()
