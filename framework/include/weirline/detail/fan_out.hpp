#pragma once

#include <weirline/flow.hpp>
#include <weirline/map_options.hpp>

#include <memory>

namespace weirline::detail {

// One source and one stage, whose outcomes are handed out in input order, or else as they come.
class FanOut {
public:
    struct Outcome {
        Value value{};
        std::unique_ptr<Error> error{};
        std::size_t index = 0;  // Of its input.
    };

    // `size` is that of the input, if it is known.
    FanOut(StagePlan source, std::optional<std::size_t> size, const MapOptions& options);
    FanOut(FanOut&& other) noexcept;
    FanOut& operator=(FanOut&& other) noexcept;
    ~FanOut();

    // Where the stage goes, and its options.
    const Joint& inputs() const;
    const StageOptions& stage_options() const;

    // Runs to the end on this thread, and returns the number of outcomes.
    std::size_t collect(const Joint& outputs, const std::stop_token& cancel);
    // Runs on threads of its own, a bounded number of items ahead of next().
    void stream(const Joint& outputs, bool keeps_order, const std::stop_token& cancel);
    // For a stage that is a sink. Runs to the end on this thread, and returns the number of inputs.
    std::size_t run_all(const std::stop_token& cancel);
    // Waits. Empty at the end.
    std::optional<Outcome> next();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace weirline::detail
