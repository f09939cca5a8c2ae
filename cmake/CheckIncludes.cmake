# Run with -P. Fails if one of FILES reaches past what a user's own kind could include.

foreach(file IN LISTS FILES)
    file(STRINGS ${file} lines REGEX "^#include (<weirline/detail/|\"\\.\\./)")
    if(lines)
        message(FATAL_ERROR "${file}: a kind may include only public headers and stages/lib, not: ${lines}")
    endif()
endforeach()
file(TOUCH ${STAMP})
