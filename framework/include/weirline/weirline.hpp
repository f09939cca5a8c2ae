#pragma once

#include <weirline/graph.hpp>
#include <weirline/reply.hpp>
#include <weirline/report.hpp>
#include <weirline/result.hpp>
#include <weirline/run.hpp>
