// A file for each record. A batch links staged files into the folder, and keeps them until the list of the
// folder's files is committed, so a batch that a crash has cut off can be applied again.

#include "write/sinks.hpp"

#include <sys/stat.h>

#include <atomic>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

// Its file is removed at the end of the batch, unless a new one has taken the name by then.
constexpr Owner doomed = -2;

template <class Take>
void each_name_of_format_1(const std::string& list, std::uint64_t size, Take take) {
    std::ifstream file(list, std::ios::binary);
    for (std::string name; std::getline(file, name, '\0') && !file.eof() && name.size() < size;
         size -= name.size() + 1)
        take(name);
}

void move_file(const fs::path& from, const fs::path& to) {
    if (::rename(from.c_str(), to.c_str()) == 0) return;
    if (to.has_parent_path()) fs::create_directories(to.parent_path());
    fs::rename(from, to);
}

class FolderSink final : public Sink {
public:
    explicit FolderSink(FilesSettings settings)
        : settings_(std::move(settings)), folder_(settings_.path.folder()), staging_(settings_.staging) {}

    SinkStatus open(const Recovery& recovery, const std::stop_token& /*stop*/) override {
        recovery_.emplace(recovery);
        area_ = StagedFiles::area_of(settings_, recovery);
        if (recovery.mode == Recovery::Mode::adding && fs::exists(area_)) {
            throw StageError("state",
                             "the last run left " + settings_.staging +
                                 " unpublished, so there is nothing to add to; use \"weirline run\"");
        }
        list_.emplace(recovery.outlasts_run ? recovery.scratch_path + ".files" : "").script(R"(
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            CREATE TABLE IF NOT EXISTS files(name BLOB PRIMARY KEY, writer TEXT, owner INTEGER) WITHOUT ROWID;
            CREATE INDEX IF NOT EXISTS files_by_owner ON files(owner);
            CREATE TABLE IF NOT EXISTS writers(writer TEXT PRIMARY KEY, batch INTEGER) WITHOUT ROWID)");
        last_batch_ =
            list_->number("SELECT batch FROM writers WHERE writer = ?", {recovery.writer}).value_or(0);
        check_files_exist();
        files_.emplace(settings_, recovery, [this](const std::string& name) { return is_own(name); });
        if (last_batch_ == 0 && recovery.outlasts_run && fs::exists(recovery.scratch_path)) adopt_format_1();
        return {.last_batch = static_cast<std::uint64_t>(last_batch_)};
    }

    void encode(const Record& record, Entry& entry) override {
        files_->write(record, entry);
        has_staged_ = true;
    }

    std::optional<std::string> document_of(const Record& record) const override try {
        return settings_.path.render_path(record);
    } catch (const StageError&) {
        return std::nullopt;
    }

    void collide(std::string_view document) override { files_->collide(document); }

    std::string sync() override {
        if (has_staged_.exchange(false)) files_->sync();
        return {};
    }

    void apply(const Batch& batch, const std::stop_token& /*stop*/) override {
        const std::lock_guard lock(mutex_);
        if (last_batch_ == 0 && recovery_->outlasts_run) take_over();
        if (recovery_->outlasts_run) announce(batch);
        list_->begin();
        batch.each_change([this](const Change& change) {
            if (change.kind == Change::Kind::add) place(files_->staged_by(change.entry), change.part.owner);
            if (change.kind == Change::Kind::remove && change.part.owner != no_owner)
                list_->run("UPDATE files SET owner = ? WHERE owner = ?",
                           {settings_.is_log ? retired_owner : doomed, change.part.owner});
        });
        for (auto rows = list_->query("SELECT name FROM files WHERE owner = ?", {doomed}); rows.next();)
            remove_file(rows.bytes(0));
        list_->run("DELETE FROM files WHERE owner = ?", {doomed});
        files_->sync();
        last_batch_ = static_cast<std::int64_t>(batch.number);
        list_->run("REPLACE INTO writers VALUES (?, ?)", {recovery_->writer, last_batch_});
        list_->commit();
        if (!recovery_->outlasts_run) return;
        fs::remove(recovery_->scratch_path);
        batch.each_change([this](const Change& change) {
            if (change.kind == Change::Kind::add) fs::remove(files_->staged_by(change.entry).path);
        });
    }

    void close(bool has_waiting_entries) override {
        if (!recovery_->outlasts_run && last_batch_ == 0 && fs::exists(area_))
            return recovery_->notes.warn("the files are not published; those written are in " +
                                         (area_ / "files").string());
        if (!has_waiting_entries) fs::remove_all(area_);
        std::error_code not_empty;
        fs::remove(staging_, not_empty);
    }

private:
    bool is_format_1() const { return recovery_->mark && !recovery_->mark->empty(); }

    // A killed run may have removed files that are still listed.
    void check_files_exist() {
        bool has_written = is_format_1() && std::stoull(*recovery_->mark) > 0;
        bool has_any = has_written || recovery_->was_cut_off || last_batch_ == 0;
        for (auto rows = list_->query("SELECT name FROM files WHERE writer = ?", {recovery_->writer});
             !(has_written && has_any) && rows.next(); has_written = true)
            has_any = has_any || fs::exists(folder_ / rows.bytes(0));
        if (!has_written || settings_.is_log || (has_any && (folder_.empty() || fs::exists(folder_)))) return;
        throw StageError("state",
                         (folder_.empty() ? "./" : folder_.string()) +
                             " is missing or has lost its files, though the state says that they were "
                             "written; put it back as it was, or start over with --fresh");
    }

    bool is_own(const std::string& name) {
        const std::lock_guard lock(mutex_);
        const auto writer = list_->bytes("SELECT writer FROM files WHERE name = ?", {Blob{name}});
        return writer && recovery_->outlasts_run && !(settings_.is_log && writer == recovery_->writer);
    }

    // Format 1 listed the names in a file, and its mark has that file's size. What had settled but was not
    // published waits in the folder "ready".
    void adopt_format_1() {
        const bool is_mine = is_format_1();
        const std::uint64_t size =
            is_mine ? std::stoull(recovery_->mark->substr(recovery_->mark->find(' '))) : no_bound;
        list_->begin();
        each_name_of_format_1(recovery_->scratch_path, size, [&](const std::string& name) {
            list_->run(is_mine ? "REPLACE INTO files VALUES (?, ?, 0)"
                               : "INSERT OR IGNORE INTO files VALUES (?, ?, 0)",
                       {Blob{name}, is_mine ? std::string_view(recovery_->writer) : ""});
            if (is_mine && fs::exists(staging_ / "new" / name))
                move_file(staging_ / "new" / name, staging_ / "ready" / name);
        });
        files_->sync();
        list_->commit();
    }

    // Before a state's first batch: the files of the state that it replaces go, and are kept as NAME.old.
    void take_over() {
        const std::string& writer = recovery_->writer;
        if (const fs::path ready = staging_ / "ready"; !recovery_->is_fresh && fs::exists(ready)) {
            for (const fs::directory_entry& entry : fs::recursive_directory_iterator(ready)) {
                if (!entry.is_directory())
                    move_file(entry.path(), folder_ / entry.path().lexically_relative(ready));
            }
        }
        for (const fs::path& area : std::vector<fs::path>(fs::directory_iterator(staging_), {})) {
            if (area != area_) fs::remove_all(area);
        }
        for (auto rows = list_->query("SELECT name FROM files WHERE writer != ?", {writer});
             !recovery_->replaces_unfinished && rows.next();)
            keep_as_old(folder_ / rows.bytes(0));
        files_->sync();
        list_->begin();
        list_->run("UPDATE files SET writer = ?1, owner = ?2 WHERE writer != ?1", {writer, doomed});
        list_->run("DELETE FROM writers");
        list_->commit();
    }

    // If --fresh follows a crash in the middle of the batch, it must know these files as ours.
    void announce(const Batch& batch) {
        list_->begin();
        batch.each_change([this](const Change& change) {
            if (change.kind != Change::Kind::add) return;
            list_->run("INSERT OR IGNORE INTO files VALUES (?, ?, ?)",
                       {Blob{files_->staged_by(change.entry).name}, recovery_->writer, no_owner});
        });
        list_->commit();
    }

    void place(const StagedFiles::Staged& staged, Owner owner) {
        const fs::path target = folder_ / staged.name;
        // A private file stays private when it is replaced.
        if (struct stat earlier{}; ::stat(target.c_str(), &earlier) == 0)
            ::chmod(staged.path.c_str(), earlier.st_mode & 0777U);
        fs::path moved = staged.path;
        if (recovery_->outlasts_run) {
            fs::remove(moved = area_ / "link");
            std::error_code has_no_links;
            fs::create_hard_link(staged.path, moved, has_no_links);
            if (has_no_links) fs::copy_file(staged.path, moved);
        }
        move_file(moved, target);
        list_->run("REPLACE INTO files VALUES (?, ?, ?)", {Blob{staged.name}, recovery_->writer, owner});
    }

    // The folders that it leaves empty go too.
    void remove_file(const fs::path& name) const {
        fs::remove(folder_ / name);
        std::error_code not_empty;
        for (fs::path above = name.parent_path(); !above.empty() && !not_empty; above = above.parent_path())
            fs::remove(folder_ / above, not_empty);
    }

    const FilesSettings settings_;
    const fs::path folder_;
    const fs::path staging_;
    fs::path area_;
    std::optional<Recovery> recovery_;
    std::optional<StagedFiles> files_;
    std::atomic<bool> has_staged_{false};
    std::mutex mutex_;  // For the list.
    std::optional<Database> list_;
    std::int64_t last_batch_ = 0;
};

}  // namespace

std::unique_ptr<Sink> folder_sink(FilesSettings settings) {
    return std::make_unique<FolderSink>(std::move(settings));
}

}  // namespace weirline::stages
