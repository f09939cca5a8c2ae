#include "exec/line_worker.hpp"

#include <weirline/suggest.hpp>

#include <deque>
#include <mutex>

namespace weirline::stages {
namespace {

constexpr Duration time_to_leave = std::chrono::seconds(2);

class LineWork final : public StageWork {
public:
    explicit LineWork(Program program) : program_(std::move(program)) {}

    void open(const StageSetup& setup) override {
        notes_ = &setup.notes;
        cancelled_ = setup.cancelled;
    }

    std::unique_ptr<Worker> make_worker() override {
        const std::lock_guard lock(mutex_);
        return std::make_unique<LineWorker>(program_, children_.emplace_back());
    }

    void finish() override {
        for (auto& child : children_) {
            if (child) child->close_input();
        }
        const TimePoint deadline = std::chrono::steady_clock::now() + time_to_leave;
        for (auto& child : children_) {
            if (child) see_off(*child, deadline);
            child.reset();
        }
    }

private:
    void see_off(Subprocess& child, TimePoint deadline) {
        // One that left while another used up the time is not to blame.
        deadline = std::max(deadline, std::chrono::steady_clock::now() + std::chrono::milliseconds(10));
        std::string output;
        auto event = Subprocess::Event::progress;
        while (event == Subprocess::Event::progress) {
            event = child.receive(output, cancelled_, deadline);
            if (!output.empty()) warn_of_stray_output(program_, *notes_);
            output.clear();
        }
        if (event == Subprocess::Event::late) {
            notes_->warn(in_quotes(program_.name) + " was killed, because it had not exited " +
                         to_string(time_to_leave) + " after the end of its input");
        } else if (event == Subprocess::Event::ended && child.status().code != 0) {
            notes_->warn(program_.tell(describe(child.status()) + " after its last answer", child));
        }
    }

    const Program program_;
    Notes* notes_ = nullptr;
    std::stop_token cancelled_;
    std::mutex mutex_;
    std::deque<std::optional<Subprocess>> children_;  // One for each slot.
};

}  // namespace

WorkFactory line_work(Program program) {
    return [program = std::move(program)] { return std::make_unique<LineWork>(program); };
}

}  // namespace weirline::stages
