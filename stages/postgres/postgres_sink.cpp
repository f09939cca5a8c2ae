// One transaction applies a batch and notes its number, so a commit whose answer is lost can be asked about.

#include "postgres/postgres_sink.hpp"

#include "postgres/batch_writer.hpp"
#include "postgres/binary_copy.hpp"

#include <weirline/digest.hpp>
#include <weirline/output_file.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

namespace weirline::stages {
namespace {

// A session that has lost its client must give its lock up. The planner knows nothing of a table that is
// being filled.
constexpr const char* begin_writing =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL "
    "enable_seqscan = off; SET LOCAL jit = off; "
    "SET LOCAL standard_conforming_strings = on; SET CONSTRAINTS ALL IMMEDIATE";

using Writer = TableNotes::Writer;

Writer writer_for(const Recovery& recovery, const std::string& state_folder) {
    Writer writer;
    if (recovery.shard.count > 1) {
        writer.group = fmt::format("{} shards", recovery.shard.count);
        writer.place = std::to_string(recovery.shard.index);
    } else if (recovery.is_below_queue) {
        std::array<char, 256> host{};
        ::gethostname(host.data(), host.size() - 1);
        writer.group = "queue";
        writer.place = to_hex(digest_of({host.data(), std::filesystem::absolute(state_folder).string()}));
    }
    writer.id = recovery.outlasts_run
                    ? static_cast<std::int64_t>(std::stoull(recovery.writer, nullptr, 16))
                    : first_bits_of(digest_of({recovery.writer, writer.group, writer.place}));
    return writer;
}

class PostgresSink final : public Sink {
public:
    PostgresSink(PostgresOptions options, std::string state_folder)
        : options_(std::move(options)), state_folder_(std::move(state_folder)), encoder_(options_) {}

    SinkStatus open(const Recovery& recovery, const std::stop_token& stop) override {
        recovery_.emplace(recovery);
        own_ = writer_for(recovery, state_folder_);
        SinkStatus status;
        transact(stop, [&] {
            if (table_->is_view() && !options_.append)
                throw StageError(
                    "database",
                    in_quotes(options_.table) +
                        R"( is a view, whose rows cannot be told apart later; write to its table, or set "append: true")");
            if (recovery.outlasts_run && notes_->exist()) own_ = stored_self(notes_->writers());
            if (own_.applied > 0 && (!table_->exists() || (own_.has_rows && !has_own_rows())))
                throw StageError(
                    "state", fmt::format("the table {} is missing or is another, though the state says that "
                                         "it was written; put it back as it was, or start over with --fresh",
                                         in_quotes(options_.table)));
            status = {.last_batch = static_cast<std::uint64_t>(own_.applied),
                      .has_unique_keys = table_->has_unique_keys()};
        });
        return status;
    }

    void encode(const Record& record, Entry& entry) override {
        constexpr std::array<std::string_view, 6> system_columns{"cmax",     "cmin", "ctid",
                                                                 "tableoid", "xmax", "xmin"};
        encoder_.encode(record, entry.bytes);
        for (const EncodedCell& cell : cells_of(entry.bytes)) {
            if (cell.column.empty() || cell.column.size() > PostgresTable::longest_name ||
                is_same_column(cell.column, PostgresTable::owner_column) ||
                std::ranges::count(system_columns, cell.column) > 0)
                throw StageError(
                    "column", in_quotes(cell.column) + R"( cannot be the name of a column; give "columns")");
            if (options_.replace_by && is_same_column(cell.column, *options_.replace_by))
                entry.document = cell.bytes;
        }
        if (!entry.document.empty()) append_text_cell(entry.bytes, "", entry.document);
    }

    std::optional<std::string> document_of(const Record& record) const override {
        const std::optional<std::string> row =
            options_.replace_by ? encoder_.document_cell(record) : std::nullopt;
        return row ? std::optional(std::string(cells_of(*row).front().bytes)) : std::nullopt;
    }

    void each_part(const std::function<void(const DocumentPart&)>& visit) override {
        if (!keeps_parts()) return;
        once([&] {
            if (table_->exists() && notes_->exist()) notes_->each_part(own_.id, visit);
        });
    }

    void apply(const Batch& batch, const std::stop_token& stop) override {
        // Without a state every run counts its batches from 1, so a number of its own tells it from the last.
        const std::int64_t number = recovery_->outlasts_run
                                        ? static_cast<std::int64_t>(batch.number)
                                        : run_number_ + static_cast<std::int64_t>(batch.number);
        if (!has_notes_) {
            transact(stop, [this] {
                if (!notes_->exist()) notes_->create();
            });
        }
        has_notes_ = true;
        Writer committed;
        transact(stop, [&] {
            const std::vector<Writer> writers = notes_->writers();
            committed = stored_self(writers);
            if (committed.applied != number) committed = write(batch, number, writers);
        });
        own_ = committed;
    }

    void rehearse(const Batch& batch, const std::stop_token& stop) override {
        if (batch.may_refuse) return;
        transact(stop, [&] {
            if (!table_->exists()) return;
            connection_->run("SAVEPOINT rehearsal");
            if (!notes_->exist()) notes_->create();
            write(batch, static_cast<std::int64_t>(batch.number), notes_->writers());
            connection_->run("ROLLBACK TO rehearsal");
        });
        connection_.reset();  // What it knows of the schema has been rolled back.
    }

    void each_refusal(const std::function<void(const Refusal&)>& visit,
                      const std::stop_token& stop) override {
        if (!own_.has_refusals) return;
        std::size_t given = 0;
        transact(stop, [&] {
            notes_->each_refusal(
                own_.id, [&, seen = std::size_t{0}](const TableNotes::Refused& refused) mutable {
                    if (seen++ < given) return;  // Before the connection was lost.
                    visit({refused.owner, record_for(refused.entry), refused.error, refused.keeps_old});
                    ++given;
                });
        });
    }

    void publish() override { encoder_.warn_of_empty_columns(*recovery_); }

    void keep_unfinished(const Batch& batch) override {
        const std::string path = percent_encode(options_.table) + ".unfinished.jsonl";
        std::optional<OutputFile> file;
        batch.each_change([&](const Change& change) {
            if (change.kind != Change::Kind::add) return;
            std::string line;
            append_json(line, record_for(change.entry));
            std::ignore = (file ? *file : file.emplace(path, std::stop_token())).write(line + '\n');
        });
        if (!file) return;
        file->publish();
        recovery_->notes.warn(fmt::format("the table {} is not changed; the rows so far are in {}",
                                          in_quotes(options_.table), path));
    }

private:
    bool keeps_parts() const {
        return !recovery_->outlasts_run && !recovery_->writer.empty() && options_.replace_by;
    }
    // Without a state and without documents, rows are only added.
    bool tracks_rows() const {
        return !table_->is_view() && (recovery_->outlasts_run || options_.replace_by);
    }

    // Another reader of a queue may have replaced all of this one's rows.
    bool has_own_rows() {
        return recovery_->is_below_queue
                   ? connection_->run("SELECT true FROM " + table_->name() + " LIMIT 1").holds()
                   : RowStore(*connection_, *table_, options_, true)
                         .has_rows(RowStore::of_writers({&own_.id, 1}));
    }

    Writer stored_self(const std::vector<Writer>& writers) const {
        const auto found = std::ranges::find(writers, own_.id, &Writer::id);
        return found == writers.end() ? Writer{own_.id, own_.group, own_.place} : *found;
    }

    Record record_for(std::string_view entry) const {
        Record record;
        for (const EncodedCell& cell : cells_of(entry)) {
            const auto column =
                std::ranges::find(options_.columns, cell.column, &Named<FieldPath>::value_type::first);
            if (cell.column.empty()) continue;
            column == options_.columns.end() ? record.set(cell.column, json_of_cell(cell))
                                             : record.set(column->second, json_of_cell(cell));
        }
        return record;
    }

    void once(const std::function<void()>& work) try {
        connection_->run(begin_writing);
        notes_->lock();
        table_->look();
        work();
        connection_->run("COMMIT");
    } catch (...) {
        connection_.reset();
        throw;
    }

    void transact(const std::stop_token& stop, const std::function<void()>& work) {
        const auto connected = [&] {
            if (!connection_) connect(stop);
            connection_->wait_with(stop);
            once(work);
        };
        outlast_outage(options_, stop, connected, [this](const Error&) {
            recovery_->notes.count("waits for the server to come back", 1);
        });
    }

    void connect(const std::stop_token& stop) try {
        connection_.emplace(options_.url, stop);
        notes_.emplace(*connection_, table_.emplace(*connection_, options_));
        // Two such runs would give their parts the same numbers.
        if (keeps_parts())
            connection_->run("SELECT pg_advisory_lock($1)",
                             {std::to_string(own_.id ^ first_bits_of(digest_of({table_->name()})))});
    } catch (...) {
        connection_.reset();
        throw;
    }

    // Returns the writer as it is afterwards.
    Writer write(const Batch& batch, std::int64_t number, const std::vector<Writer>& writers) {
        if (!table_->exists()) {
            if (own_.applied > 0)
                throw StageError("state", "the table " + in_quotes(options_.table) +
                                              " has been dropped; start over with --fresh");
            notes_->forget();
        }
        std::vector<std::int64_t> allies{own_.id};
        std::vector<std::int64_t> others;
        for (const Writer& writer : writers)
            (!own_.group.empty() && writer.group == own_.group && writer.place != own_.place ? allies
                                                                                             : others)
                .push_back(writer.id);
        if (recovery_->is_fresh && own_.applied == 0 && table_->exists()) start_over(others);
        table_->prepare(tracks_rows());
        if (stored_self(writers).has_refusals) notes_->clear_refusals(own_.id);

        connection_->run("SAVEPOINT batch");
        for (RefusedOwners keeping;;) {
            RowStore rows(*connection_, *table_, options_, tracks_rows());
            BatchWriter writer({*connection_, rows, *notes_, options_, own_.id, allies, batch.may_refuse,
                                keeps_parts(), recovery_->is_below_queue && !options_.append},
                               keeping);
            writer.write(batch);
            if (RefusedOwners more = tracks_rows() ? writer.refused_owners() : RefusedOwners();
                !more.errors.empty()) {
                keeping.errors.merge(more.errors);
                keeping.by_document.merge(more.by_document);
                connection_->run("ROLLBACK TO batch");
                table_->look();
                continue;
            }
            Writer after{own_.id,
                         own_.group,
                         own_.place,
                         number,
                         tracks_rows() && !options_.append && has_own_rows(),
                         writer.has_refusals()};
            notes_->save(after);
            return after;
        }
    }

    // Rows that weirline did not write stay.
    void start_over(const std::vector<std::int64_t>& writers) {
        RowStore rows(*connection_, *table_, options_, true);
        const std::string condition = RowStore::of_writers(writers);
        if (!recovery_->replaces_unfinished && rows.has_rows(condition)) rows.copy_aside(condition);
        rows.remove(condition);
        notes_->forget(writers);
    }

    const PostgresOptions options_;
    const std::string state_folder_;
    const std::int64_t run_number_ = std::chrono::system_clock::now().time_since_epoch().count();
    RowEncoder encoder_;
    std::optional<Recovery> recovery_;
    std::optional<PostgresConnection> connection_;
    std::optional<PostgresTable> table_;
    std::optional<TableNotes> notes_;
    Writer own_;
    bool has_notes_ = false;
};

}  // namespace

std::unique_ptr<Sink> postgres_sink(PostgresOptions options, std::string state_folder) {
    return std::make_unique<PostgresSink>(std::move(options), std::move(state_folder));
}

}  // namespace weirline::stages
