#pragma once

#include "dataflow.hpp"

#include <weirline/detail/port.hpp>

namespace weirline::engine {

// For the port of this stage.
std::shared_ptr<detail::RunLink> link_to(Dataflow& flow, std::size_t stage);

}  // namespace weirline::engine
