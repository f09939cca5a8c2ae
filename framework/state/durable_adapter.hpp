#pragma once

#include <weirline/sink.hpp>

namespace weirline::state {

// A DurableSink, as a log that rolls back.
class DurableAdapter final : public Sink {
public:
    explicit DurableAdapter(std::unique_ptr<DurableSink> sink) : sink_(std::move(sink)) {}

    DurableSink& inner() { return *sink_; }

    SinkStatus open(const Recovery& recovery, const std::stop_token& /*stop*/) override {
        sink_->recover(recovery);
        return {};
    }
    void encode(const Record& record, Entry& entry) override { sink_->encode(record, entry.bytes); }
    void apply(const Batch& batch, const std::stop_token& /*stop*/) override {
        batch.each_change([this](const Change& change) {
            if (change.kind == Change::Kind::begin) sink_->begin_item({change.part.item, change.is_retry});
            if (change.kind == Change::Kind::add) sink_->append(change.entry);
        });
        sink_->flush();
    }
    std::string sync() override { return sink_->sync(); }
    void committed() override { sink_->committed(); }
    void publish() override { sink_->publish(); }

private:
    const std::unique_ptr<DurableSink> sink_;
};

}  // namespace weirline::state
