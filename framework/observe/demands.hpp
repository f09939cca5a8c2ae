#pragma once

#include "readings.hpp"

namespace weirline::observe {

// One limit, and the time for which the run's work would keep it fully in use.
struct Demand {
    enum class Cause { cap, shared_cap, own_pace, rate, pause, backoff, cores, memory };

    LimitLoad load() const;

    Cause cause;
    const StageReadings* stage;
    double seconds = 0;  // No other setting can make the run shorter than this.
    // How strong the sign is that it binds now. Waiting for it counts, though a full sink causes that too.
    double pressure = 0;
    const LimitUse* limit = nullptr;
};

// In no order. They point into the readings.
std::vector<Demand> demands_of(const Readings& readings);

}  // namespace weirline::observe
