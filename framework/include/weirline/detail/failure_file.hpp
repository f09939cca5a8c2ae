#pragma once

#include <weirline/plan.hpp>
#include <weirline/secrets.hpp>

#include <memory>
#include <string>

namespace weirline {

// The folder beside a failure file that holds its records' bodies.
std::string failure_bodies_folder(const std::string& path);

// For PlanWiring::make_failure_work: writes each failed Record as a line of JSON. A run with failures
// replaces the file however it ends. One without removes it, if its outputs stand.
WorkFactory failure_file(std::string path, std::shared_ptr<const Secrets> secrets);

}  // namespace weirline
