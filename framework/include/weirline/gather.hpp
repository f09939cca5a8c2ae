#pragma once

#include <weirline/call.hpp>

namespace weirline {

// The input of a stage with StagePlan::gathers: one input of that earlier stage, and all that was made from
// it.
struct Gathered {
    // For the worker's step. Throws the error of a part that failed, which fails the whole.
    static Gathered& of(Call& call) {
        auto& gathered = call.input().as<Gathered>();
        if (gathered.error) throw StageError(*gathered.error);
        return gathered;
    }

    Value whole{};               // Empty if it is move-only.
    std::vector<Value> parts{};  // In the order in which they were made.
    std::optional<Error> error{};
    bool had_parts = false;  // Before that error.
};

}  // namespace weirline
