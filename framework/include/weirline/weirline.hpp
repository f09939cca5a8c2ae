#pragma once

#include <weirline/graph.hpp>
#include <weirline/map_bounded.hpp>
