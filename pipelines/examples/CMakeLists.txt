add_custom_target(examples)

function(weirline_example name)
    add_executable(${name} ${name}.cpp)
    weirline_target(${name})
    target_link_libraries(${name} PRIVATE ${ARGN})
    add_dependencies(examples ${name})
endfunction()

weirline_example(callbacks weirline::weirline)
weirline_example(fan_out weirline::weirline)
weirline_example(inlet_outlet weirline::weirline)
weirline_example(squares weirline::weirline)

weirline_example(http_service weirline::weirline)
target_include_directories(http_service SYSTEM PRIVATE ${weirline_asio_folder})

if(with_stages)
    weirline_example(kind_with_options weirline::stages)
    weirline_example(own_sink weirline::stages)
    weirline_example(own_kind weirline::stages)
    weirline_example(yaml_in_cpp weirline::stages)
endif()
