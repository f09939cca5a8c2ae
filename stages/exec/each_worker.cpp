#include "exec/program.hpp"

#include <fcntl.h>

namespace weirline::stages {
namespace {

FileDescriptor open_if_unread(const Body* body) {
    if (body == nullptr || !body->unread) return {};
    FileDescriptor file(::open(body->path().c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw StageError("io", describe_errno("open", body->name));
    return file;
}

class EachWorker final : public Worker {
public:
    explicit EachWorker(const Program& program) : program_(program) {}

    Step step(Call& call) override {
        auto& record = call.input().as<Record>();
        if (call.starting()) {
            child_.emplace(program_.command_for(record), open_if_unread(record.body.get()));
            unsent_ = record.body ? std::string_view(record.body->loaded) : std::string_view();
        }
        const std::stop_token stop = call.stop_token();
        for (auto event = Subprocess::Event::progress; event != Subprocess::Event::ended;) {
            if (!hold_output(call, output_.size())) return Step::wait;
            if (unsent_.empty()) child_->close_input();
            event = child_->exchange(unsent_, output_, stop);
            if (event == Subprocess::Event::stopped) throw StageError("cancelled", "the call was stopped");
            program_.check_size(output_.size());
        }
        if (child_->status().code != 0) throw program_.exit_error(*child_);
        child_.reset();

        // The old body's type and name would mislead a decode about these bytes.
        output_.shrink_to_fit();
        record.body = std::make_shared<const Body>(Body{std::exchange(output_, {})});
        call.emit(std::move(record));
        return Step::done;
    }

    void abandon() noexcept override {
        child_.reset();
        std::string().swap(output_);
    }

private:
    const Program& program_;
    std::optional<Subprocess> child_;
    std::string_view unsent_;
    std::string output_;
};

}  // namespace

WorkFactory each_work(Program program) { return work_with<EachWorker>(std::move(program)); }

}  // namespace weirline::stages
