#include "lib/tables/csv_reader.hpp"
#include "lib/tables/json_list_reader.hpp"
#include "read/file_walk.hpp"
#include "read/forecast.hpp"
#include "read/input_file.hpp"
#include "read/pending_input.hpp"
#include "read/sheet_reader.hpp"

#include <weirline/stage_kind.hpp>
#ifdef WEIRLINE_HAS_FORMATS
#include "lib/formats/formats.hpp"
#endif

#include <weirline/json_memory.hpp>
#include <weirline/record.hpp>
#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

enum class InputFormat { by_name, lines, jsonl, json, csv, xlsx, files };

constexpr Bytes usual_max_size = mebibytes(256);

struct ReadOptions : CsvOptions {
    std::vector<std::string> paths;
    std::vector<std::string> exclude;
    std::optional<std::string> sheet;
    std::optional<std::vector<Json>> records;
    InputFormat format = InputFormat::by_name;
    std::optional<std::string> field;
    bool trim = true;
    std::optional<Charset> charset;
    std::optional<Bytes> max_size;
};

bool is_workbook(const std::string& path) {
    const std::string extension = extension_of(path);
    return extension == "ods" || extension == "xlsx" || extension == "xlsm";
}

InputFormat format_of(const std::string& path) {
    const std::string extension = content_extension(path);
    if (extension == "jsonl" || extension == "ndjson") return InputFormat::jsonl;
    if (extension == "csv" || extension == "tsv") return InputFormat::csv;
#ifdef WEIRLINE_HAS_FORMATS
    if (is_document_extension(extension)) return InputFormat::files;
#endif
    return is_workbook(path) || extension == "xls" ? InputFormat::files : InputFormat::lines;
}

class LiteralRecords final : public Worker {
public:
    explicit LiteralRecords(const ReadOptions& options) : options_(options) {}

    Step step(Call& call) override {
        if (next_ == options_.records->size()) return Step::done;
        call.notes().expect(options_.records->size());
        const Json& value = (*options_.records)[next_++];
        const bool wraps = options_.field || !value.is(Json::Type::object);
        call.emit(Record(wraps ? Json::Object{{options_.field.value_or("line"), value}} : value.object()));
        return Step::more;
    }

private:
    const ReadOptions& options_;
    std::size_t next_ = 0;
};

class FileRecords final : public Worker {
public:
    // `pending` is null unless the input is a pipe.
    FileRecords(const ReadOptions& options, std::deque<FileWalk>& walks, const PipelineFacts& facts,
                bool leaves_unread, PendingInput* pending)
        : options_(options),
          walks_(walks),
          leaves_unread_(leaves_unread),
          pending_(pending),
          most_json_(most_json_memory(facts.memory)) {
        if (facts.shows_progress) forecast_.emplace(options.paths, options.exclude, facts.outputs);
    }

    Step step(Call& call) override {
        try {
            if (reader_ && give_row(call)) return Step::more;
            reader_.reset();
            path_ = options_.paths[input_];
            const std::optional<std::string> path = walks_[input_].next();
            if (!path && !std::exchange(has_given_, false))
                call.notes().warn(shown_path() + " gave no records");
            if (path) {
                path_ = *path;
                open(call);
            }
            // A rate counts records, and opening a file of rows gives none.
            if (!path || reader_) call.waive_cost();
            if (!path && ++input_ == walks_.size()) return Step::done;
        } catch (const StageError& trouble) {
            Error error = trouble.error();
            if (error.kind == "stopped" && call.stop_token().stop_requested()) return Step::done;
            // The rest of this file is lost to us, and the other files are not.
            if (pending_ != nullptr) pending_->end_in_failure();
            if (error.kind != "io" && reader_) error.message = shown_path() + ": " + error.message;
            reader_.reset();
            has_given_ = true;
            Record part({{"path", path_}});
            // This tells the state that the file is still in the input.
            if (std::exchange(opens_document_, false) && leaves_unread_)
                part.body = std::make_shared<const Body>(Body{.name = path_, .unread = FileStamp()});
            call.fail(std::move(error), Value::of(std::move(part)));
        }
        return Step::more;
    }

private:
    std::string shown_path() const { return path_ == "-" ? "standard input" : path_; }

    bool give_row(Call& call) {
        std::optional<Row> row = reader_->next(call.notes());
        if (row && forecast_) forecast_->note_record(reader_->lines().share_read(), call.notes());
        if (row && row->error) {
            call.fail(std::move(*row->error), Value::of(describe_line(reader_->lines(), row->line)));
        } else if (row) {
            call.emit(std::move(row->record));
        }
        if (row && pending_ != nullptr) pending_->add(std::move(row->line));
        has_given_ = has_given_ || row;
        return row.has_value();
    }

    Body body_of(InputFile& file) const {
        const auto stamp =
            path_ == "-" ? std::nullopt : file.stamp(options_.max_size.value_or(Bytes{no_bound}));
        if (stamp && (leaves_unread_ || stamp->size > largest_loaded_file.count))
            return {.name = path_, .unread = stamp};
        Body body{.name = path_};
        try {
            file.read_all(options_.max_size.value_or(usual_max_size), body.loaded);
        } catch (const StageError&) {
            if (pending_ != nullptr) pending_->set_unfinished_body(std::move(body.loaded));
            throw;
        }
        // Only now is it known to be empty, since some files of the system have no size.
        if (body.loaded.empty() && leaves_unread_ && !OutputFile::is_direct(path_)) body.unread.emplace();
        return body;
    }

    void open(Call& call) {
        if (forecast_) forecast_->begin_file();
        InputFormat format = options_.format;
        // A workbook that a wider glob has met is one document among others.
        if (format == InputFormat::by_name)
            format = walks_[input_].target() == FileWalk::Target::folder ? InputFormat::files
                     : is_workbook(options_.paths[input_])               ? InputFormat::xlsx
                                                                         : format_of(path_);
        opens_document_ = format == InputFormat::files;
        const auto file = std::make_shared<InputFile>(
            path_,
            format == InputFormat::files || format == InputFormat::xlsx ? Compression::none
                                                                        : compression_of(path_),
            call.stop_token());
        if (format == InputFormat::files) {
            Record record({{options_.field.value_or("path"), path_}});
            record.body = std::make_shared<const Body>(body_of(*file));
            if (forecast_) forecast_->note_record(1, call.notes());
            if (pending_ != nullptr) pending_->add(record.body);
            call.emit(std::move(record));
            has_given_ = true;
            opens_document_ = false;
            return;
        }
        if (format == InputFormat::xlsx) {
            const CsvHints hints{options_, ',', options_.field};
            reader_ = read_sheet(std::make_shared<const Body>(body_of(*file)), options_.sheet, hints,
                                 options_.max_size.value_or(usual_max_size), call.notes());
            return;
        }
        LineReader lines(file, file->name(), options_.charset, options_.max_size.value_or(usual_max_size));
        PendingInput::Rows rows{file, nullptr, "txt"};
        if (format == InputFormat::lines) {
            reader_ = read_lines(std::move(lines), options_.field.value_or("line"), options_.trim);
        } else if (format == InputFormat::jsonl) {
            reader_ = read_json_lines(std::move(lines), {options_.field, most_json_});
            rows.extension = "jsonl";
        } else if (format == InputFormat::json) {
            reader_ = read_json_list(std::move(lines), {options_.field, most_json_});
            rows.extension = "json";
        } else {
            const CsvHints hints{options_, content_extension(path_) == "tsv" ? '\t' : ',', options_.field};
            reader_ = read_csv(std::move(lines), hints);
            rows.extension = "csv";
            rows.header_line = hints.first_line();
        }
        rows.reader = reader_;
        if (pending_ != nullptr) pending_->watch(std::move(rows));
    }

    const ReadOptions& options_;
    std::deque<FileWalk>& walks_;
    std::size_t input_ = 0;  // Which of the paths is being read.
    const bool leaves_unread_;
    PendingInput* const pending_;
    const Bytes most_json_;
    std::string path_;
    std::shared_ptr<RecordReader> reader_;
    std::optional<Forecast> forecast_;
    bool has_given_ = false;
    bool opens_document_ = false;
};

class ReadFiles final : public StageWork {
public:
    ReadFiles(std::string name, ReadOptions options, std::shared_ptr<const PipelineFacts> facts, bool is_pipe)
        : name_(std::move(name)), options_(std::move(options)), facts_(std::move(facts)), is_pipe_(is_pipe) {}

    void open(const StageSetup& setup) override {
        if (is_pipe_ && !facts_->is_trial) pending_.emplace(name_, setup.notes, facts_->keeps_state);
        for (const std::string& path : options_.paths) {
            FileWalk& walk = walks_.emplace_back(path, options_.exclude, facts_->outputs, setup.notes);
            if (options_.format != InputFormat::files && extension_of(path) == "xls")
                setup.notes.warn(
                    path + " is an old workbook, whose rows cannot be read; save the sheet as CSV or XLSX");
            if (walk.target() == FileWalk::Target::glob && walk.is_at_end())
                throw StageError("io", "no file matches " + path);
        }
    }

    std::unique_ptr<Worker> make_worker() override {
        return std::make_unique<FileRecords>(options_, walks_, *facts_,
                                             std::ranges::count(facts_->sources_of_items, name_) > 0,
                                             pending_ ? &*pending_ : nullptr);
    }

    void settled(const Settlement& settlement) noexcept override {
        if (pending_) pending_->settle(settlement);
    }
    void keep_pending() override {
        if (pending_) pending_->keep();
    }
    void amend(Report& report) const noexcept override {
        if (pending_) pending_->amend(report);
    }

private:
    const std::string name_;
    const ReadOptions options_;
    const std::shared_ptr<const PipelineFacts> facts_;
    const bool is_pipe_;
    std::deque<FileWalk> walks_;
    std::optional<PendingInput> pending_;
};

void build(ReadOptions options, StageDraft& draft) {
    draft.plan.shape = Shape::one_to_many;
    draft.can_be_read_again = std::ranges::none_of(
        options.paths, [](const std::string& path) { return OutputFile::is_direct(path); });
    if (options.paths.empty() != options.records.has_value()) {
        draft.problem("records", R"(give either "path" or "records")");
    } else if (options.records) {
        draft.plan.make_work = work_with<LiteralRecords>(std::move(options));
    } else {
        for (const std::string& path : options.paths) draft.reads("path", path);
        draft.plan.execution = Execution::blocking;
        const bool is_pipe = std::ranges::any_of(options.paths, reading_consumes);
        if (is_pipe && (options.paths.size() > 1 || options.format == InputFormat::xlsx))
            draft.problem("path", "a pipe cannot be one of several paths, or a workbook");
        if (options.sheet && options.format != InputFormat::xlsx &&
            std::ranges::none_of(options.paths, is_workbook))
            draft.problem("sheet", R"("sheet" needs a workbook, or "format: xlsx")");
        draft.is_quick = draft.can_be_read_again;
        draft.plan.drains = draft.plan.wants_settled = is_pipe;
        draft.plan.make_work = [name = draft.plan.name, options, facts = draft.facts, is_pipe] {
            return std::make_unique<ReadFiles>(name, options, facts, is_pipe);
        };
    }
}

}  // namespace

StageKind read_kind() {
    return define_stage(
        "read", Role::source, "Reads records from files, standard input or a list.",
        OptionSet<ReadOptions>()
            .option("path", &ReadOptions::paths,
                    "A file, a glob or a folder, a list of those, or - for standard input.", changeable)
            .option("exclude", &ReadOptions::exclude,
                    "Globs for the files and folders to pass over, such as `*.tmp` or `drafts`.", changeable)
            .option("records", &ReadOptions::records, "A list of records, in place of a path.", changeable)
            .choice("format", &ReadOptions::format,
                    "By default the extension decides, and a folder gives files. `json` streams a file that "
                    "holds one list.",
                    {{"lines", InputFormat::lines},
                     {"jsonl", InputFormat::jsonl},
                     {"json", InputFormat::json},
                     {"csv", InputFormat::csv},
                     {"xlsx", InputFormat::xlsx},
                     {"files", InputFormat::files}})
            .option("sheet", &ReadOptions::sheet,
                    "For a workbook: the name of the sheet. By default the first that is shown and has rows.")
            .option("field", &ReadOptions::field,
                    "The field that takes each line, JSON value or path. By default `line` or `path`, and a "
                    "JSON object is the record. For CSV, a column that the header must have, or the only "
                    "column's name if there is no header.")
            .option("trim", &ReadOptions::trim, "For lines: removes white space from both ends.")
            .option("delimiter", &ReadOptions::delimiter, "For CSV. By default it is found in the file.")
            .option("header", &ReadOptions::header, header_help)
            .option("quotes", &ReadOptions::quotes, quotes_help)
            .option("charset", &ReadOptions::charset, "By default a byte order mark's, else UTF-8.",
                    changeable)
            .option("max_size", &ReadOptions::max_size,
                    "The largest line, row or whole file. By default 256MiB, and no limit for a whole file "
                    "on disk, since a large one is not loaded.",
                    a_limit),
        build);
}

void add_read(Registry& registry) { registry.kinds.push_back(read_kind()); }

}  // namespace weirline::stages
