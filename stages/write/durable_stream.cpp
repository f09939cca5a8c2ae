#include "support/compression.hpp"
#include "write/sinks.hpp"

#include <weirline/growing_file.hpp>

#include <fstream>
#include <mutex>

namespace weirline::stages {
namespace {

class DurableStream final : public DurableSink {
public:
    DurableStream(std::string path, std::unique_ptr<Formatter> formatter)
        : path_(std::move(path)), compression_(compression_of(path_)), formatter_(std::move(formatter)) {}

    void recover(const Recovery& recovery) override {
        notes_ = &recovery.notes;
        file_.emplace(path_, recovery);
        has_header_ = file_->size() > 0 && adopt_header();
        // An editor may have saved it without its last line break.
        lacks_break_ = has_header_ && compression_ == Compression::none && !file_->tail().ends_with('\n');
    }

    void encode(const Record& record, std::string& entry) override {
        warn_of_body(record, *notes_);
        const std::lock_guard lock(formatting_);
        formatter_->append(record, entry);
    }

    void append(std::string_view entry) override {
        add_header();
        if (std::exchange(lacks_break_, false)) block_ += '\n';
        block_ += entry;
        if (block_.size() >= file_block.count) flush();
    }

    void flush() override {
        if (!block_.empty()) send(false);
    }

    std::string sync() override {
        if (!block_.empty() || frame_) send(true);
        return file_->sync();
    }

    void publish() override {
        formatter_->warn(*notes_);
        if (file_->size() == 0) {
            add_header();
            send(true);
        }
        file_->publish();
    }

private:
    // Says whether the file has any content.
    bool adopt_header() {
        std::ifstream file(file_->location(), std::ios::binary);
        const auto decompressor = Decompressor::make(compression_);
        std::string packed;
        std::string_view left;
        bool has_more = false;
        const auto read = [&] {
            std::string bytes;
            while (bytes.empty() && (has_more || file)) {
                if (!has_more) {
                    packed.resize(file_block.count);
                    packed.resize(file.read(packed.data(), std::ssize(packed)).gcount());
                    left = packed;
                }
                if (!decompressor) return packed;
                has_more = decompressor->step(left, bytes);
            }
            return bytes;
        };
        std::string first = read();
        if (first.empty()) return false;
        if (formatter_->adopt_header([&] { return first.empty() ? read() : std::exchange(first, {}); }))
            return true;
        throw StageError(
            "csv",
            "the header of " + path_ +
                R"( is not what "columns" lists, so no rows can be added; undo that change, or run with --fresh)");
    }

    void add_header() {
        if (std::exchange(has_header_, true)) return;
        const std::lock_guard lock(formatting_);
        block_ += formatter_->header();
    }

    // A checkpoint ends the frame, so that the file is whole when it is cut back to there.
    void send(bool ends_frame) {
        if (!frame_) frame_ = Compressor::make(compression_);
        if (frame_) frame_->add(std::exchange(block_, {}), ends_frame, block_);
        if (ends_frame) frame_.reset();
        file_->append(block_);
        block_.clear();
    }

    const std::string path_;
    const Compression compression_;
    Notes* notes_ = nullptr;
    std::mutex formatting_;
    const std::unique_ptr<Formatter> formatter_;
    std::optional<GrowingFile> file_;
    std::unique_ptr<Compressor> frame_;
    std::string block_;
    bool has_header_ = false;
    bool lacks_break_ = false;
};

}  // namespace

std::unique_ptr<DurableSink> durable_stream(std::string path, std::unique_ptr<Formatter> formatter) {
    return std::make_unique<DurableStream>(std::move(path), std::move(formatter));
}

}  // namespace weirline::stages
