#include "support/compression.hpp"
#include "write/sinks.hpp"

#include <weirline/output_file.hpp>
#include <weirline/text.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

// A name that the file system refuses is one record's fault. A full or broken disk is the run's.
[[noreturn]] void fail_to_write(const fs::path& path, int cause) {
    const bool bad_name = cause == ENAMETOOLONG || cause == ENOTDIR || cause == EISDIR || cause == EEXIST ||
                          cause == EILSEQ || cause == EINVAL;
    errno = cause;
    throw StageError("io", describe_errno("write", path.string()),
                     bad_name ? Severity::permanent : Severity::fatal);
}

class FilesSink final : public StageWork {
public:
    explicit FilesSink(FilesSettings settings)
        : settings_(std::move(settings)), folder_(settings_.path.folder()), staging_(settings_.staging) {}

    void open(const StageSetup& setup) override {
        notes_ = &setup.notes;
        std::error_code problem;
        fs::create_directories(staging_, problem);
        if (problem) fail_to_write(staging_.parent_path(), problem.value());
        lock_ = FileDescriptor(::open(staging_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        if (!lock_) fail_to_write(staging_, errno);
        if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            throw StageError("io", "another run is writing " + staging_.string());
        }
        for (const fs::directory_entry& left_over : fs::directory_iterator(staging_))
            fs::remove_all(left_over);
    }

    std::unique_ptr<Worker> make_worker() override { return std::make_unique<Writer>(*this); }

    void publish() override {
        if (::syncfs(lock_.get()) != 0) fail_to_write(staging_, errno);
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staging_)) {
            const fs::path target = folder_ / entry.path().lexically_relative(staging_);
            if (entry.is_directory()) {
                fs::create_directories(target);
            } else {
                fs::rename(entry.path(), target);
            }
        }
        fs::remove_all(staging_);
    }

    void withhold() override {
        std::error_code not_empty;
        fs::remove(staging_, not_empty);
        if (not_empty) notes_->warn("the files are not published; those written are in " + staging_.string());
    }

private:
    class Writer final : public Worker {
    public:
        explicit Writer(FilesSink& sink) : sink_(sink) {}
        Step step(Call& call) override {
            sink_.write(call.input().as<Record>());
            return Step::done;
        }

    private:
        FilesSink& sink_;
    };

    std::string text_of(const Record& record, const std::string& name) const {
        if (settings_.field) return to_text(record.at(*settings_.field));
        std::string text;
        if (content_extension(name) == "json") {
            append_json(text, record);
            return text + '\n';
        }
        if (const Json* field = record.find("text")) return to_text(*field);
        throw StageError("missing_field",
                         "the record has no body and no \"text\"; name what to write in \"field\"");
    }

    void write(const Record& record) {
        const std::string name = settings_.path.render_path(record);
        // A body goes out as it came, whatever the file is called.
        const bool writes_body = record.body && !settings_.field;
        std::string text = writes_body ? "" : text_of(record, name);
        if (const auto compressor =
                Compressor::make(writes_body ? Compression::none : compression_of(name))) {
            compressor->add(std::exchange(text, {}), true, text);
        }

        const std::lock_guard lock(mutex_);
        if (!is_free(name)) return;
        std::error_code problem;
        fs::create_directories((staging_ / name).parent_path(), problem);
        if (problem) fail_to_write(folder_ / name, problem.value());
        std::ofstream file(staging_ / name, std::ios::binary);
        if (!(file << (writes_body ? record.body->bytes : text) << std::flush))
            fail_to_write(folder_ / name, errno);
    }

    bool is_free(const std::string& name) const {
        std::error_code problem;
        const fs::file_status status = fs::symlink_status(folder_ / name, problem);
        if (fs::is_directory(status)) fail_to_write(folder_ / name, EISDIR);
        if (problem && problem.value() != ENOENT) fail_to_write(folder_ / name, problem.value());
        if (settings_.exists == IfExists::replace ||
            (!fs::exists(status) && !fs::exists(staging_ / name, problem)))
            return true;
        if (settings_.exists == IfExists::fail) {
            throw StageError(
                "exists", (folder_ / name).string() + " exists already; set \"exists\" to skip or replace");
        }
        notes_->count("files skipped because they exist", 1);
        return false;
    }

    const FilesSettings settings_;
    const fs::path folder_;
    const fs::path staging_;
    Notes* notes_ = nullptr;
    FileDescriptor lock_;
    std::mutex mutex_;
};

}  // namespace

std::unique_ptr<StageWork> files_sink(FilesSettings settings) {
    return std::make_unique<FilesSink>(std::move(settings));
}

}  // namespace weirline::stages
