// One transaction applies a batch, and notes its number in the user's database.

#include "sqlite/table_sink.hpp"

#include "sqlite/format_1.hpp"
#include "sqlite/row_owners.hpp"

#include <weirline/output_file.hpp>
#include <weirline/privacy.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <filesystem>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t table_format = 2;
// The mark once a batch is committed. Before that it is empty, or the one from format 1.
constexpr std::string_view written_mark = "written";

// What a writer has left behind, in the column `run`.
enum Left : std::int64_t { left_nothing, left_table, left_rows };

// `weirline_parts` is for runs without a state, which have nowhere else to keep their documents' parts.
constexpr const char* own_tables = R"(
    CREATE TABLE IF NOT EXISTS weirline_writers(
        output TEXT COLLATE NOCASE, writer TEXT, format INTEGER, applied INTEGER, run INTEGER, PRIMARY KEY(output, writer)) WITHOUT ROWID)";
constexpr const char* parts_table = R"(
    CREATE TABLE IF NOT EXISTS weirline_parts(
        output TEXT COLLATE NOCASE, owner INTEGER, item BLOB, document BLOB, run INTEGER, PRIMARY KEY(output, owner)) WITHOUT ROWID)";

class TableSink final : public Sink {
public:
    explicit TableSink(SqliteOptions options) : options_(std::move(options)), encoder_(options_) {}

    SinkStatus open(const Recovery& recovery, const std::stop_token& stop) override {
        recovery_.emplace(recovery);
        mark_ = recovery.mark.value_or("");
        if (!fs::exists(options_.path) && (mark_ == written_mark || Format1::has_queued(mark_))) refuse();
        open_database(stop);
        if (!recovery.outlasts_run) fs::remove(unfinished_path());
        SinkStatus status;
        transact(stop, recovery.mode == Recovery::Mode::in_place && !recovery.is_fresh, [&] {
            status.last_batch = last_batch_ = check_table();
            prepare();
            status.has_unique_keys = table_->has_unique_keys();
        });
        return status;
    }

    void encode(const Record& record, Entry& entry) override {
        encoder_.encode(record, entry.bytes);
        if (options_.replace_by)
            entry.document = document_name(document_cell(decode_row(entry.bytes), options_)->value);
    }

    std::optional<std::string> document_of(const Record& record) const override {
        const std::optional<std::string> row = encoder_.document_cell(record);
        return row ? std::optional(document_name(decode_row(*row).front().value)) : std::nullopt;
    }

    void each_part(const std::function<void(const DocumentPart&)>& visit) override {
        if (recovery_->outlasts_run && !is_format_1()) return;
        transact(stop_, false, [&] {
            prepare();
            format_1_->each_part(visit);
            if (!keeps_parts()) return;
            for (auto rows = database_->query(
                     "SELECT owner, item, document, run FROM weirline_parts WHERE output = ?",
                     {options_.table});
                 rows.next();)
                visit({rows.number(0), rows.bytes(1), rows.bytes(2), rows.number(3)});
        });
    }

    void apply(const Batch& batch, const std::stop_token& stop) override {
        if (starts_over()) copy_rows_aside(stop);
        transact(stop, true, [&] { write(batch); });
        last_batch_ = batch.number;
        mark_ = written_mark;
    }

    void rehearse(const Batch& batch, const std::stop_token& stop) override {
        transact(stop, false, [&] {
            if (table_->exists()) write(batch);
        });
    }

    std::string sync() override { return mark_; }

    void committed() override {
        if (mark_ != written_mark || !recovery_->outlasts_run || std::exchange(has_removed_queue_, true))
            return;
        for (const char* suffix : {"", "-wal", "-shm"}) fs::remove(recovery_->scratch_path + suffix);
    }

    void publish() override { encoder_.warn_of_empty_columns(*recovery_); }

    void keep_unfinished(const Batch& batch) override {
        std::optional<Database> aside;
        std::optional<Table> table;
        batch.each_change([&](const Change& change) {
            if (change.kind != Change::Kind::add) return;
            if (!aside) {
                aside.emplace(unfinished_path()).begin();
                Privacy::of({options_.path}).protect(unfinished_path());
                table.emplace(*aside, options_);
            }
            table->insert(decode_row(change.entry));
        });
        if (!aside) return;
        aside->commit();
        recovery_->notes.warn(fmt::format("the table {} is not changed; the rows so far are in {}",
                                          in_quotes(options_.table), unfinished_path()));
    }

private:
    std::string unfinished_path() const { return options_.path + std::string(OutputFile::unfinished_suffix); }
    bool is_format_1() const { return !mark_.empty() && mark_ != written_mark; }
    bool starts_over() const { return recovery_->is_fresh && last_batch_ == 0; }
    bool keeps_parts() const {
        return !recovery_->outlasts_run && !recovery_->writer.empty() && options_.replace_by;
    }
    std::string_view writer_name() const {
        return recovery_->outlasts_run ? std::string_view(recovery_->writer) : "none";
    }

    [[noreturn]] void refuse() const {
        throw StageError("state",
                         fmt::format("the table {} in {} is missing or is another, though the state says "
                                     "that it was written; put it back as it was, or start over with --fresh",
                                     in_quotes(options_.table), options_.path));
    }

    void open_database(const std::stop_token& stop) {
        make_folders_for(options_.path);
        // Two such runs would give their parts the same numbers.
        if (keeps_parts() && !lock_)
            lock_.emplace(options_.path + "." + percent_encode(ascii_lower(options_.table)));
        std::error_code missing;
        const bool is_new = !fs::exists(options_.path) || fs::file_size(options_.path, missing) == 0;
        database_.emplace(options_.path).wait_with(stop);
        // So that readers never hold the run up. A database that is someone else's keeps its mode.
        if (is_new) database_->script("PRAGMA journal_mode = WAL");
        database_->script("PRAGMA synchronous = FULL; PRAGMA cache_size = -16000");
        forget_schema();
    }

    void forget_schema() {
        table_.emplace(*database_, options_);
        format_1_.emplace(*database_, options_);
        const std::int64_t writer =
            recovery_->outlasts_run ? static_cast<std::int64_t>(std::stoull(recovery_->writer, nullptr, 16))
            : recovery_->writer.empty() ? 1
                                        : 0;
        owners_.emplace(*database_, options_, *table_, writer);
    }

    void transact(const std::stop_token& stop, bool commits, const std::function<void()>& work) {
        const auto roll_back = [this] {
            database_->roll_back();
            forget_schema();
        };
        database_->wait_with(stop_ = stop);
        try {
            database_->begin();
            database_->script(own_tables);
            work();
            commits ? database_->commit() : roll_back();
        } catch (...) {
            roll_back();
            throw;
        }
    }

    // Returns the last batch that this writer has committed.
    std::uint64_t check_table() {
        if (database_->number("SELECT max(format) FROM weirline_writers") > table_format)
            throw StageError("database", options_.path + " was written by a newer weirline");
        if (table_->kind() == "view" && !options_.append &&
            (recovery_->outlasts_run || options_.prune.is_on)) {
            throw StageError(
                "database",
                in_quotes(options_.table) +
                    R"( is a view, whose rows cannot be told apart later; write to its table, or set "append: true")");
        }
        if (!recovery_->outlasts_run) return 0;
        std::int64_t applied = 0;
        std::int64_t left = left_nothing;
        if (auto row =
                database_->query("SELECT applied, run FROM weirline_writers WHERE output = ? AND writer = ?",
                                 {options_.table, writer_name()});
            row.next()) {
            applied = row.number(0);
            left = row.number(1);
        }
        if ((mark_ == written_mark && applied == 0) || (left != left_nothing && !table_->exists()) ||
            (left == left_rows && (!owners_->fit_table() || (!options_.append && table_->is_empty()))))
            refuse();
        return applied;
    }

    void prepare() {
        if (!owners_->fit_table()) forget_writers();
        if (is_format_1() && !format_1_->apply_queue(mark_, recovery_->scratch_path, *table_)) refuse();
        table_->prepare();
        if (keeps_parts()) database_->script(parts_table);
    }

    // Any other state that has written the table is refused from now on.
    void forget_writers() {
        owners_->forget_all();
        format_1_->forget_all();
        database_->run("DELETE FROM weirline_writers WHERE output = ?", {options_.table});
        if (has_object(*database_, "weirline_parts"))
            database_->run("DELETE FROM weirline_parts WHERE output = ?", {options_.table});
    }

    // In WAL mode one transaction is not atomic over two files, so the copy has its own.
    void copy_rows_aside(const std::stop_token& stop) {
        database_->wait_with(stop);
        const std::string old = fs::absolute(options_.path).string() + std::string(old_suffix);
        if (!table_->exists() || table_->is_empty() ||
            (recovery_->replaces_unfinished && (fs::exists(old) || owners_->has_only_owned_rows())))
            return;
        if (!std::exchange(has_attached_, true)) database_->run("ATTACH ? AS old", {old});
        Privacy::of({options_.path}).protect(old);
        transact(stop, true, [this] { table_->copy_rows_aside(); });
        database_->script("DETACH old");
        has_attached_ = false;
    }

    void write(const Batch& batch) {
        if (starts_over()) {
            forget_writers();
            if (table_->exists()) table_->clear();
        }
        prepare();
        if (!recovery_->writer.empty()) owners_->begin_batch();
        batch.each_change([this](const Change& change) { apply(change); });
        if (!recovery_->outlasts_run && !keeps_parts()) owners_->forget_own();
        const Left left = owners_->has_own_rows() ? left_rows : table_->exists() ? left_table : left_nothing;
        database_->run("REPLACE INTO weirline_writers VALUES (?, ?, ?, ?, ?)",
                       {options_.table, writer_name(), table_format, static_cast<std::int64_t>(batch.number),
                        std::int64_t{left}});
    }

    void apply(const Change& change) {
        const DocumentPart& part = change.part;
        if (change.kind == Change::Kind::add) {
            table_->insert(decode_row(change.entry));
            owners_->add(part.owner);
        } else if (change.kind == Change::Kind::begin) {
            if (!keeps_parts()) return;
            database_->run("REPLACE INTO weirline_parts VALUES (?, ?, ?, ?, ?)",
                           {options_.table, part.owner, Blob{part.item}, Blob{part.document}, part.run});
        } else if (part.owner != no_owner) {
            options_.append ? owners_->retire(part.owner) : owners_->remove(part.owner);
            if (keeps_parts())
                database_->run("DELETE FROM weirline_parts WHERE output = ? AND owner = ?",
                               {options_.table, part.owner});
        } else if (!options_.append) {
            const SqlValue document = document_value(part.document);
            owners_->remove_foreign(document);
            format_1_->forget(document);
        }
    }

    const SqliteOptions options_;
    RowEncoder encoder_;
    std::optional<Recovery> recovery_;
    std::optional<OutputLock> lock_;
    std::optional<Database> database_;
    std::optional<Table> table_;
    std::optional<RowOwners> owners_;
    std::optional<Format1> format_1_;
    std::stop_token stop_;
    std::string mark_;
    std::uint64_t last_batch_ = 0;
    bool has_attached_ = false;
    bool has_removed_queue_ = false;
};

}  // namespace

std::unique_ptr<Sink> table_sink(SqliteOptions options) {
    return std::make_unique<TableSink>(std::move(options));
}

}  // namespace weirline::stages
