#include "lib/compression/compression.hpp"
#include "lib/tables/delimiter.hpp"
#include "write/sinks.hpp"

#include <weirline/output_file.hpp>
#include <weirline/stage_kind.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

enum class Format { by_name, jsonl, json, csv, files };

struct WriteOptions : Retention {
    Template path;
    Format format = Format::by_name;
    std::vector<FieldPath> columns;
    std::optional<Delimiter> delimiter;
    bool escape_formulas = true;
    bool bom = false;
    std::optional<FieldPath> field;
    IfExists exists = IfExists::fail;
};

Format format_of(const WriteOptions& options) {
    if (options.format != Format::by_name) return options.format;
    if (!options.path.is_literal()) return Format::files;
    const std::string extension = content_extension(options.path.prefix());
    if (extension == "json") return Format::json;
    return extension == "csv" || extension == "tsv" ? Format::csv : Format::jsonl;
}

// JSON Lines under such a name would be a file that nothing opens.
void refuse_foreign_extension(const std::string& path, StageDraft& draft) {
    static constexpr auto foreign =
        std::to_array<std::string_view>({"bz2", "db", "docx", "ods", "parquet", "pdf", "sqlite", "sqlite3",
                                         "tar", "xls", "xlsx", "xml", "xz", "zip"});
    const std::string extension = content_extension(path);
    if (std::ranges::count(foreign, extension) == 0) return;
    draft.problem("path",
                  "a ." + extension + R"( file cannot be written; use .csv, .jsonl or the stage "sqlite")");
}

void build_files(const WriteOptions& options, StageDraft& draft) {
    if (options.path.is_literal()) {
        draft.problem("path", "\"path\" needs a placeholder such as {{id}}, to name each record's file");
        return;
    }
    const std::string folder = options.path.folder();
    // Inside the folder, so that publishing is a rename within one file system.
    const std::string staging =
        folder + "." + percent_encode(draft.plan.name) + std::string(OutputFile::unfinished_suffix);
    if (!folder.empty()) draft.writes("path", folder);
    const FilesSettings settings{options.path, options.field, options.exists, options.append, staging};
    using Documents = OutputRules::Documents;
    draft.output(
        [settings] { return folder_sink(settings); },
        {options, options.exists == IfExists::replace ? Documents::last_wins : Documents::exclusive});
}

void build(const WriteOptions& options, StageDraft& draft) {
    draft.plan.execution = Execution::blocking;
    const Format format = format_of(options);
    for (const auto& [option, its_format] : {std::pair{"columns", Format::csv},
                                             {"delimiter", Format::csv},
                                             {"escape_formulas", Format::csv},
                                             {"bom", Format::csv},
                                             {"field", Format::files},
                                             {"exists", Format::files}}) {
        if (format != its_format && draft.options.find(option) != nullptr) {
            draft.problem(option, std::string("\"") + option + "\" is only for format: " +
                                      (its_format == Format::csv ? "csv" : "files"));
        }
    }
    if (format == Format::files) return build_files(options, draft);
    if (!options.path.is_literal())
        return draft.problem("path", "only format: files can have a placeholder in \"path\"");

    const std::string& path = options.path.prefix();
    if (options.format == Format::by_name) refuse_foreign_extension(path, draft);
    draft.writes("path", path);
    const char delimiter =
        options.delimiter.value_or(Delimiter{content_extension(path) == "tsv" ? '\t' : ','}).letter;
    const auto make_formatter = [=] {
        return format == Format::csv
                   ? csv_formatter(options.columns, {delimiter, options.escape_formulas, options.bom})
                   : json_formatter(format == Format::json);
    };
    if (OutputFile::is_direct(path)) {
        if (options.prune.is_on)
            draft.problem("prune", "a stream is a log, and nothing can be pruned from a log");
        draft.plan.make_work = [=, facts = draft.facts] {
            return stream_sink(path, make_formatter(), !facts->keeps_state);
        };
        return;
    }
    draft.is_quick = true;
    if (options.append) draft.changeable_options = {"path"};
    draft.output([=] { return file_sink(path, make_formatter(), options.append); },
                 {.retention = options, .rolls_back = true});
}

}  // namespace

StageKind write_kind() {
    return define_stage(
        "write", Role::sink, "Writes records to a file, to standard output, or to a file each.",
        with_retention(
            OptionSet<WriteOptions>()
                .option("path", &WriteOptions::path,
                        "A file, - for standard output, or a template for files.", required)
                .choice("format", &WriteOptions::format,
                        "By default the path decides. `json` is one list. The endings .gz and .zst compress.",
                        {{"jsonl", Format::jsonl},
                         {"json", Format::json},
                         {"csv", Format::csv},
                         {"files", Format::files}})
                .option("columns", &WriteOptions::columns,
                        "For CSV: the fields to write. By default, the first record's.")
                .option("delimiter", &WriteOptions::delimiter,
                        "For CSV: a comma, or a tab for .tsv, by default.")
                .option("escape_formulas", &WriteOptions::escape_formulas,
                        "For CSV: puts ' before a cell that a spreadsheet would run.")
                .option("bom", &WriteOptions::bom,
                        "For CSV: starts the file with a byte order mark, by which Excel knows UTF-8.")
                .option("field", &WriteOptions::field,
                        "For files: what to write in place of the body or `text`.")
                .choice("exists", &WriteOptions::exists, "For files: what to do when the name is taken.",
                        {{"fail", IfExists::fail}, {"skip", IfExists::skip}, {"replace", IfExists::replace}},
                        changeable)),
        build);
}

void add_write(Registry& registry) {
    registry.kinds.push_back(write_kind());
    registry.trial_printer = "write: {path: '-', format: jsonl}";
}

}  // namespace weirline::stages
