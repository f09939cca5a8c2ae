#include "write/sinks.hpp"

#include <weirline/simple_work.hpp>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

class FilesSink final : public StageWork {
public:
    explicit FilesSink(FilesSettings settings)
        : settings_(std::move(settings)), staging_(settings_.staging) {}

    void open(const StageSetup& setup) override {
        notes_ = &setup.notes;
        files_.emplace(settings_, staging_, staging_, staging_, setup.notes);
        for (const fs::directory_entry& left_over : fs::directory_iterator(staging_))
            fs::remove_all(left_over);
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            files_->write(call.input().as<Record>());
            return Step::done;
        });
    }

    void publish() override {
        files_->sync();
        files_->move_all(staging_, settings_.path.folder());
        fs::remove_all(staging_);
    }

    void withhold() override {
        std::error_code not_empty;
        fs::remove(staging_, not_empty);
        if (not_empty) notes_->warn("the files are not published; those written are in " + staging_.string());
    }

private:
    const FilesSettings settings_;
    const fs::path staging_;
    Notes* notes_ = nullptr;
    std::optional<StagedFiles> files_;
};

}  // namespace

std::unique_ptr<StageWork> files_sink(FilesSettings settings) {
    return std::make_unique<FilesSink>(std::move(settings));
}

}  // namespace weirline::stages
