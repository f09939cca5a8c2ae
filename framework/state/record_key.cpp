#include "record_key.hpp"

#include <weirline/digest.hpp>
#include <weirline/record.hpp>

namespace weirline::state {
namespace {

void stamp(Value& input, const Origin& origin) {
    std::string key = key_at(origin);
    auto& record = input.as<Record>();
    record.postmark = postmark_at(origin);
    record.key = key.empty() ? nullptr : std::make_shared<const std::string>(std::move(key));
}

class StampingWorker final : public Worker {
public:
    StampingWorker(std::unique_ptr<Worker> inner, bool takes_batches)
        : inner_(std::move(inner)), takes_batches_(takes_batches) {}

    Step step(Call& call) override {
        if (call.starting() && !takes_batches_) stamp(call.input(), call.origin());
        for (std::size_t index = 0; call.starting() && takes_batches_ && index < call.batch_size(); ++index)
            stamp(call.input_at(index), call.origin_at(index));
        return inner_->step(call);
    }
    void abandon() noexcept override { inner_->abandon(); }
    bool may_repeat() const noexcept override { return inner_->may_repeat(); }
    void pause(Call& call) override { inner_->pause(call); }

private:
    const std::unique_ptr<Worker> inner_;
    const bool takes_batches_;
};

class StampingWork final : public StageWork {
public:
    StampingWork(std::unique_ptr<StageWork> inner, bool takes_batches)
        : inner_(std::move(inner)), takes_batches_(takes_batches) {}

    void open(const StageSetup& setup) override { inner_->open(setup); }
    std::unique_ptr<Worker> make_worker() override {
        return std::make_unique<StampingWorker>(inner_->make_worker(), takes_batches_);
    }
    void finish() override { inner_->finish(); }
    void publish() override { inner_->publish(); }
    void withhold() override { inner_->withhold(); }
    void amend(Report& report) const noexcept override { inner_->amend(report); }

private:
    const std::unique_ptr<StageWork> inner_;
    const bool takes_batches_;
};

}  // namespace

std::string key_at(const Origin& origin) {
    const auto* item = dynamic_cast<const KeyedItem*>(origin.provenance.tracked.get());
    if (item == nullptr || item->key.empty()) return {};
    std::string key = item->key;
    for (const std::uint64_t ordinal : origin.path) key = to_hex(digest_of({key, std::to_string(ordinal)}));
    return key;
}

std::shared_ptr<const Postmark> postmark_at(const Origin& origin) {
    const auto* item = dynamic_cast<const KeyedItem*>(origin.provenance.tracked.get());
    return item == nullptr ? nullptr : item->postmark;
}

void provide_keys(StagePlan& stage) {
    stage.make_work = [make = std::move(stage.make_work), batches = stage.shape == Shape::batch] {
        return std::make_unique<StampingWork>(make(), batches);
    };
}

}  // namespace weirline::state
