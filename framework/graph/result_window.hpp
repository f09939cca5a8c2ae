#pragma once

#include <weirline/detail/fan_out.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>

namespace weirline::detail {

// A place for the outcome of each input that has been read and not yet handed out, in input order. An
// input is read only when there is a place for it, so one slow item lets nothing pile up behind it. Without
// the order, an outcome moves to the first place that is still empty.
class ResultWindow final : public Port {
public:
    // If there is no room, the call is woken once there is.
    bool has_room(Call& call);
    // Returns how many inputs there have been.
    std::size_t add_place();
    void put(std::uint64_t item, FanOut::Outcome outcome, std::size_t bytes);

    // Waits. At the end it is empty, or throws the RunError of a run that failed or passed its deadline.
    std::optional<FanOut::Outcome> take();
    // A failure has ended the run on purpose, and has its place here.
    void note_early_end();
    // After the run, for a caller that has dealt with its ending: every one of `size` inputs has an outcome.
    void complete(std::size_t size);
    std::size_t places() const;

    void give_up_order() { keeps_order_ = false; }

    void attach(std::shared_ptr<RunLink> /*run*/) override {}
    void resize(Buffer buffer) override { capacity_ = buffer; }
    void detach(const Report& report) override;

private:
    struct Place {
        bool is_filled() const { return outcome.error || outcome.value.has_value(); }

        FanOut::Outcome outcome;
        std::size_t bytes = 0;
    };

    mutable std::mutex mutex_;
    std::condition_variable has_news_;
    Buffer capacity_ = unbounded;
    std::deque<Place> places_;
    std::uint64_t first_ = 0;
    bool keeps_order_ = true;
    std::set<std::uint64_t> unfinished_;  // Without the order: the inputs that have no outcome yet.
    std::size_t bytes_ = 0;
    Waker source_;
    std::optional<Report> ending_;
    bool is_complete_ = false;
};

}  // namespace weirline::detail
