// A swap cannot be undone, so rows wait in a queue of their own until their checkpoint is committed. Then
// one transaction applies them, and notes in the user's database how far it got.

#include "sqlite/table_sink.hpp"

#include "sqlite/documents.hpp"
#include "sqlite/table.hpp"

#include <weirline/growing_file.hpp>
#include <weirline/suggest.hpp>

#include <fmt/format.h>

#include <filesystem>
#include <random>
#include <sstream>

namespace weirline::stages {
namespace {

using detail::Blob;

constexpr std::int64_t format_version = 1;

enum Entry : std::int64_t { row_entry, item_entry, retried_item_entry };

class TableSink final : public DurableSink {
public:
    explicit TableSink(SqliteOptions options) : options_(std::move(options)), encoder_(options_) {}

    void recover(const Recovery& recovery) override {
        notes_ = &recovery.notes;
        withholds_ = recovery.mode != Recovery::Mode::in_place;
        if (recovery.mark) std::istringstream(*recovery.mark) >> writer_ >> queued_ >> run_ >> has_ended_;
        if (queued_ > 0 && !std::filesystem::exists(options_.path)) refuse();
        open_database();
        if (recovery.is_fresh) set_rows_aside();
        open_queue(recovery);

        database_->begin();
        const auto applied =
            database_->number("SELECT applied FROM weirline_writers WHERE output = ? AND writer = ?",
                              {options_.table, writer_});
        applied_ = applied.value_or(0);
        const std::int64_t first_waiting =
            queue_->number("SELECT min(place) FROM queue").value_or(queued_ + 1);
        if (applied_ + 1 < first_waiting || applied_ > queued_ ||
            (applied_ > 0 && has_columns() && !table_->exists()))
            refuse();
        // A run that was stopped is not over, and a retry belongs to the run that it completes.
        if (!recovery.mark || (has_ended_ && !recovery.is_retry)) {
            run_ =
                database_->number("SELECT max(run) FROM weirline_writers WHERE output = ?", {options_.table})
                    .value_or(0) +
                (recovery.is_retry ? 0 : 1);
            has_ended_ = false;
        }
        // One row is enough for all runs without a state.
        if (!recovery.outlasts_run) writer_ = "none";
        table_->prepare();
        if (!options_.search.empty() && !table_->keeps_row_numbers())
            notes_->warn(fmt::format(
                "the table {} has no INTEGER PRIMARY KEY, so rebuild its search index after a VACUUM",
                in_quotes(options_.table)));
        if (withholds_) return database_->roll_back();
        apply();
    }

    void encode(const Record& record, std::string& entry) override { encoder_.encode(record, entry); }

    void begin_item(const SettledItem& item) override {
        if (documents_) enqueue(item.is_retry ? retried_item_entry : item_entry, item.id);
    }

    void append(std::string_view entry) override { enqueue(row_entry, entry); }

    std::string sync() override {
        queue_->commit();
        return fmt::format("{} {} {} {:d}", writer_, queued_, run_, has_ended_);
    }

    void committed() override {
        if (!withholds_ && applied_ < queued_) apply();
    }

    void publish() override {
        if (withholds_) {
            table_.emplace(*database_, options_);
            apply();
        }
        has_ended_ = true;
        for (const std::string& column : encoder_.empty_columns())
            notes_->warn("no record had a value for the column " + in_quotes(column));
    }

    bool prunes() const override { return options_.prune; }

    void saw_item(std::string_view id) override {
        if (!options_.prune) return;
        const std::lock_guard lock(mutex_);
        documents_->saw_item(id);
    }

    void prune() override {
        database_->begin();
        const std::int64_t rows = documents_->prune();
        database_->commit();
        notes_->count("rows pruned", rows);
    }

private:
    bool has_columns() const {
        return !options_.columns.empty() || options_.replace_by || !options_.search.empty();
    }

    [[noreturn]] void refuse() const {
        throw StageError("state",
                         fmt::format("the table {} in {} is missing or is another, though the state says "
                                     "that it was written; put it back as it was, or start over with --fresh",
                                     in_quotes(options_.table), options_.path));
    }

    void open_database() {
        make_folders_for(options_.path);
        const bool is_new = !std::filesystem::exists(options_.path);
        database_.emplace(options_.path);
        // So that readers never hold the run up. A database that is someone else's keeps its mode.
        if (is_new) database_->script("PRAGMA journal_mode = WAL");
        database_->script(R"(
            PRAGMA synchronous = FULL; PRAGMA cache_size = -16000;
            CREATE TABLE IF NOT EXISTS weirline_writers(
                output TEXT COLLATE NOCASE, writer TEXT, format INTEGER, applied INTEGER, run INTEGER, PRIMARY KEY(output, writer)) WITHOUT ROWID)");
        if (database_->number("SELECT max(format) FROM weirline_writers") > format_version)
            throw StageError("database", options_.path + " was written by a newer weirline");
        table_.emplace(*database_, options_);
        if (options_.replace_by) documents_.emplace(*database_, options_);
    }

    void set_rows_aside() {
        if (!table_->exists() || !database_->number("SELECT 1 FROM " + sql_name(options_.table))) return;
        database_->run("ATTACH ? AS old",
                       {std::filesystem::absolute(options_.path).string() + std::string(old_suffix)});
        // In WAL mode, one transaction is not atomic over two files.
        database_->begin();
        table_->copy_rows_aside();
        database_->commit();
        database_->begin();
        table_->clear();
        if (documents_) documents_->forget_all();
        database_->commit();
        database_->script("DETACH old");
    }

    void open_queue(const Recovery& recovery) {
        queue_.emplace(recovery.outlasts_run ? recovery.scratch_path : "");
        queue_->script(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS queue(place "
            "INTEGER PRIMARY KEY, kind INTEGER, run INTEGER, bytes BLOB)");
        queue_->run("DELETE FROM queue WHERE place > ?", {queued_});
        std::random_device random;
        if (!recovery.mark) writer_ = fmt::format("{:08x}{:08x}", random(), random());
    }

    void enqueue(Entry kind, std::string_view bytes) {
        queue_->begin();
        queue_->run("INSERT INTO queue VALUES (?, ?, ?, ?)",
                    {++queued_, std::int64_t{kind}, run_, Blob{bytes}});
    }

    void apply() {
        const std::lock_guard lock(mutex_);
        database_->begin();
        if (withholds_) table_->prepare();
        for (auto rows = queue_->query("SELECT kind, run, bytes FROM queue WHERE place > ? ORDER BY place",
                                       {applied_});
             rows.next();) {
            if (rows.number(0) == row_entry) {
                const std::vector<Cell> cells = decode_row(rows.bytes(2));
                if (documents_) documents_->before_row(cells);
                table_->insert(cells);
            } else if (documents_) {
                documents_->begin_item({rows.bytes(2), rows.number(0) == retried_item_entry}, rows.number(1));
            }
        }
        database_->run("REPLACE INTO weirline_writers VALUES (?, ?, ?, ?, ?)",
                       {options_.table, writer_, format_version, queued_, run_});
        database_->commit();
        applied_ = queued_;
        // This is committed with the next rows.
        queue_->begin();
        queue_->run("DELETE FROM queue");
    }

    const SqliteOptions options_;
    RowEncoder encoder_;
    Notes* notes_ = nullptr;
    std::mutex mutex_;  // For the database, while items come.
    std::optional<detail::Database> database_;
    std::optional<detail::Database> queue_;
    std::optional<Table> table_;
    std::optional<Documents> documents_;

    std::string writer_;  // Tells this state's place in its queue from another's.
    std::int64_t queued_ = 0;
    std::int64_t applied_ = 0;
    std::int64_t run_ = 0;
    bool has_ended_ = false;
    bool withholds_ = false;
};

}  // namespace

std::unique_ptr<DurableSink> table_sink(SqliteOptions options) {
    return std::make_unique<TableSink>(std::move(options));
}

}  // namespace weirline::stages
