#pragma once

#include "lib/common/handle.hpp"

#include <magic.h>

#include <string>
#include <string_view>

namespace weirline::stages {

// Asks libmagic, whose database is loaded on first use. For one thread at a time.
class TypeSniffer {
public:
    std::string type_of(std::string_view bytes);

private:
    Handle<magic_set, magic_close> magic_;
};

}  // namespace weirline::stages
