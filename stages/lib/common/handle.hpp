#pragma once

#include <memory>

namespace weirline::stages {

template <auto Release>
struct Releaser {
    template <class T>
    void operator()(T* handle) const {
        Release(handle);
    }
};

// Owns a C library's handle: Handle<CURL, curl_easy_cleanup>.
template <class T, auto Release>
using Handle = std::unique_ptr<T, Releaser<Release>>;

}  // namespace weirline::stages
