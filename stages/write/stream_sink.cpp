#include "lib/compression/compression.hpp"
#include "write/json_list.hpp"
#include "write/sinks.hpp"

#include <weirline/output_file.hpp>

#include <mutex>

namespace weirline::stages {
namespace {

// Records in the block count as written, so behind a stalled reader it should hold few.
constexpr Bytes pipe_block = kibibytes(4);

class StreamSink final : public StageWork {
public:
    StreamSink(std::string path, std::unique_ptr<Formatter> formatter, bool gathers)
        : path_(std::move(path)),
          gathers_(gathers),
          formatter_(std::move(formatter)),
          compressor_(Compressor::make(compression_of(path_))) {}

    void open(const StageSetup& setup) override {
        notes_ = &setup.notes;
        cancelled_ = setup.cancelled;
        file_.emplace(path_, setup.cancelled);
    }

    std::unique_ptr<Worker> make_worker() override { return std::make_unique<Writer>(*this); }

    void finish() override {
        if (broken_) return;
        formatter_->warn(*notes_);
        add_header();
        if (formatter_->makes_list()) block_ += json_list::closing;
        send(true);
    }

private:
    class Writer final : public Worker {
    public:
        explicit Writer(StreamSink& sink) : sink_(sink) {}

        Step step(Call& call) override {
            const auto& record = call.input().as<Record>();
            warn_of_body(record, call.notes());
            const std::lock_guard lock(sink_.mutex_);
            sink_.add(record, call.notes());
            sink_.add_header();
            if (sink_.block_.size() >= pipe_block.count || !sink_.gathers_) send(call);
            // A cancelled run does not wait for a pipe's reader, so the record may not have gone out.
            if (sink_.cancelled_.stop_requested()) throw StageError("stopped", "writing was stopped");
            return Step::done;
        }

        void pause(Call& call) override {
            const std::lock_guard lock(sink_.mutex_);
            send(call);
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
    };

    void add(const Record& record, Notes& notes) {
        if (!formatter_->makes_list()) return formatter_->append(record, block_, notes);
        block_ += json_list::before_element(!has_header_);
        formatter_->append(record, block_, notes);
        block_.pop_back();
    }

    void add_header() {
        if (!std::exchange(has_header_, true))
            block_.insert(0,
                          formatter_->makes_list() ? std::string(json_list::opening) : formatter_->header());
    }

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
    const bool gathers_;
    Notes* notes_ = nullptr;
    std::stop_token cancelled_;
    std::mutex mutex_;
    std::unique_ptr<Formatter> formatter_;
    std::unique_ptr<Compressor> compressor_;
    std::optional<OutputFile> file_;
    std::string block_;
    bool broken_ = false;
    bool has_header_ = false;
};

}  // namespace

void warn_of_body(const Record& record, Notes& notes) {
    if (record.body && record.body->size() > 0)
        notes.warn("bodies are not written; decode them first, or use format: files");
}

std::unique_ptr<StageWork> stream_sink(std::string path, std::unique_ptr<Formatter> formatter, bool gathers) {
    return std::make_unique<StreamSink>(std::move(path), std::move(formatter), gathers);
}

}  // namespace weirline::stages
