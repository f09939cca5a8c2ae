#pragma once

namespace weirline {

// What a loaded pipeline's plan does.
enum class Purpose {
    run,
    fresh,   // Runs everything again, and then swaps the outputs and the state.
    retry,   // Sends the failed records back in, and adds the results to the outputs.
    survey,  // Only reads the sources, so that the report's `ok` counts the items that are left.
};

}  // namespace weirline
