#include "support/compression.hpp"
#include "write/sinks.hpp"

#include <weirline/output_file.hpp>

#include <mutex>

namespace weirline::stages {
namespace {

constexpr Bytes file_block = kibibytes(256);
// Records in the block count as written, so behind a stalled reader it should hold few.
constexpr Bytes pipe_block = kibibytes(4);

class StreamSink final : public StageWork {
public:
    StreamSink(std::string path, std::unique_ptr<Formatter> formatter)
        : path_(std::move(path)),
          formatter_(std::move(formatter)),
          compressor_(Compressor::make(compression_of(path_))) {}

    void open(const StageSetup& setup) override {
        notes_ = &setup.notes;
        file_.emplace(path_, setup.cancelled);
    }

    std::unique_ptr<Worker> make_worker() override { return std::make_unique<Writer>(*this); }

    void finish() override {
        if (broken_) return;
        formatter_->finish(block_);
        send(true);
        file_->finish();
    }

    void publish() override { file_->publish(); }

    void withhold() override {
        const std::string unfinished = file_->withhold();
        if (!unfinished.empty())
            notes_->warn(path_ + " is not published; what was written is in " + unfinished);
    }

private:
    class Writer final : public Worker {
    public:
        explicit Writer(StreamSink& sink) : sink_(sink) {}

        Step step(Call& call) override {
            const auto& record = call.input().as<Record>();
            if (record.body && !record.body->bytes.empty() && !std::exchange(warned_, true)) {
                call.notes().warn("bodies are not written; decode them first, or use format: files");
            }
            const std::lock_guard lock(sink_.mutex_);
            sink_.formatter_->append(record, sink_.block_);
            const Bytes full = sink_.file_->is_direct() ? pipe_block : file_block;
            if (sink_.block_.size() >= full.count) send(call);
            return Step::done;
        }

        void pause(Call& call) override {
            const std::lock_guard lock(sink_.mutex_);
            if (sink_.file_->is_direct()) send(call);
        }

    private:
        void send(Call& call) {
            if (sink_.send(false)) return;
            if (sink_.path_ != "-" && sink_.path_ != "/dev/stdout") {
                throw StageError("io", "the reader of " + sink_.path_ + " has closed it", Severity::fatal);
            }
            call.close_run();
        }

        StreamSink& sink_;
        bool warned_ = false;
    };

    // Returns false once the reader has gone.
    bool send(bool last) {
        if (compressor_) {
            std::string packed;
            compressor_->add(block_, last, packed);
            block_.swap(packed);
        }
        broken_ = true;
        const bool delivered = file_->write(block_);
        broken_ = !delivered;
        block_.clear();
        return delivered;
    }

    const std::string path_;
    Notes* notes_ = nullptr;
    std::mutex mutex_;
    std::unique_ptr<Formatter> formatter_;
    std::unique_ptr<Compressor> compressor_;
    std::optional<OutputFile> file_;
    std::string block_;
    bool broken_ = false;
};

}  // namespace

std::unique_ptr<StageWork> stream_sink(std::string path, std::unique_ptr<Formatter> formatter) {
    return std::make_unique<StreamSink>(std::move(path), std::move(formatter));
}

}  // namespace weirline::stages
