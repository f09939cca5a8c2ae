// A DurableSink in a graph that tracks no items: everything is appended as it comes, with one checkpoint at
// the end.

#include <weirline/durable_sink.hpp>
#include <weirline/simple_work.hpp>

#include <mutex>

namespace weirline {
namespace {

class StatelessSink final : public StageWork {
public:
    explicit StatelessSink(std::unique_ptr<DurableSink> sink) : sink_(std::move(sink)) {}

    void open(const StageSetup& setup) override {
        sink_->recover({.mode = Recovery::Mode::withheld, .notes = setup.notes});
        sink_->begin_item({});
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            std::string entry;
            sink_->encode(call.input().as<Record>(), entry);
            append(entry);
            return Step::done;
        });
    }

    void publish() override {
        checkpoint();
        sink_->publish();
        checkpoint();
    }

private:
    void append(const std::string& entry) try {
        const std::lock_guard lock(mutex_);
        sink_->append(entry);

    } catch (...) {
        Error error = current_error();
        error.severity = Severity::fatal;
        throw StageError(std::move(error));
    }

    void checkpoint() {
        sink_->sync();
        sink_->committed();
    }

    const std::unique_ptr<DurableSink> sink_;
    std::mutex mutex_;
};

}  // namespace

WorkFactory without_state(DurableSinkFactory make_sink) {
    return [make_sink = std::move(make_sink)] { return std::make_unique<StatelessSink>(make_sink()); };
}

}  // namespace weirline
