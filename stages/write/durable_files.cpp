// A file is written at once, where nobody sees it, and its entry is only its name. The names of settled
// items go into a list in the state folder, and their files are moved once that is committed.

#include "write/sinks.hpp"

#include <weirline/growing_file.hpp>

#include <fstream>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

template <class Take>
void each_name(const std::string& list, std::uint64_t from, Take take) {
    std::ifstream file(list, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(from));
    for (std::string name; std::getline(file, name, '\0') && !file.eof();) take(name);
}

class DurableFiles final : public DurableSink {
public:
    explicit DurableFiles(FilesSettings settings)
        : settings_(std::move(settings)), folder_(settings_.path.folder()) {}

    void recover(const Recovery& recovery) override {
        const bool adds = recovery.mode == Recovery::Mode::adding;
        if (adds && fs::exists(settings_.staging)) {
            throw StageError("state",
                             "the last run left " + settings_.staging +
                                 " unpublished, so there is nothing to add to; use \"weirline run\"");
        }
        const bool had_folder = folder_.empty() || fs::exists(folder_);
        Notes unheard;
        Recovery of_list{.was_cut_off = true, .notes = unheard};
        if (recovery.mark) {
            const std::size_t space = recovery.mark->find(' ');
            moved_ = std::stoull(recovery.mark->substr(0, space));
            of_list.mark = recovery.mark->substr(space + 1);
        } else if (!adds) {
            each_name(recovery.scratch_path, 0,
                      [&](const std::string& name) { set_file_aside(folder_ / name); });
        }
        if (moved_ > 0 && !had_folder) {
            throw StageError("state", folder_.string() +
                                          " is missing, though the state says that it was written; put it "
                                          "back as it was, or start over with --fresh");
        }
        staging_ = settings_.staging + (adds ? ".retry" : "");
        files_.emplace(settings_, staging_, staging_ / "new", staging_ / "ready", recovery.notes);
        if (!recovery.mark) {
            for (const fs::directory_entry& left_over : fs::directory_iterator(staging_))
                fs::remove_all(left_over);
            fs::remove(recovery.scratch_path);
        }
        list_.emplace(recovery.scratch_path, of_list);
        withholds_ = recovery.mode != Recovery::Mode::in_place;
        committed();
        fs::remove_all(staging_ / "new");
        if (!withholds_) files_->move_all(staging_ / "ready", folder_);
        has_changed_ = true;
    }

    void encode(const Record& record, std::string& entry) override { entry = files_->write(record); }

    void append(std::string_view name) override {
        if (name.empty()) return;
        names_.append(name).push_back('\0');
        has_changed_ = true;
        if (names_.size() >= file_block.count) flush();
    }

    void flush() override { list_->append(std::exchange(names_, {})); }

    std::string sync() override {
        flush();
        if (std::exchange(has_changed_, false)) files_->sync();
        return std::to_string(moved_) + " " + list_->sync();
    }

    void committed() override {
        each_name(list_->location(), moved_, [&](const std::string& name) {
            files_->move(staging_ / "new" / name, (withholds_ ? staging_ / "ready" : folder_) / name);
            has_changed_ = true;
        });
        moved_ = list_->size();
    }

    void publish() override {
        files_->move_all(staging_ / "ready", folder_);
        fs::remove_all(staging_);
        has_changed_ = true;
    }

private:
    static void set_file_aside(const fs::path& path) {
        if (fs::is_regular_file(path)) fs::rename(path, path.string() + std::string(old_suffix));
    }

    const FilesSettings settings_;
    const fs::path folder_;
    fs::path staging_;
    std::optional<StagedFiles> files_;
    std::optional<GrowingFile> list_;
    std::string names_;
    std::uint64_t moved_ = 0;
    bool withholds_ = false;
    bool has_changed_ = false;
};

}  // namespace

std::unique_ptr<DurableSink> durable_files(FilesSettings settings) {
    return std::make_unique<DurableFiles>(std::move(settings));
}

}  // namespace weirline::stages
