#include "commands.hpp"
#include "console.hpp"
#include "formatting.hpp"

#include <weirline/output_file.hpp>
#include <weirline/runner.hpp>
#include <weirline/text.hpp>

#include <unistd.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <iostream>

namespace weirline {
namespace {

using namespace runner;

bool can_draw() {
    const char* terminal = std::getenv("TERM");
    return ::isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

// Drawing would overwrite records that are printed or typed on the same terminal.
bool uses_terminal(const Pipeline& pipeline) {
    return (::isatty(STDOUT_FILENO) != 0 && std::ranges::count(pipeline.facts->outputs, "-") > 0) ||
           (::isatty(STDIN_FILENO) != 0 && pipeline.reads_standard_input);
}

std::string check_interval(const std::string& text) {
    return parse_duration(text) >= std::chrono::milliseconds(10) ? ""
                                                                 : "it is a time from 10ms up, such as 5s";
}

Shard parse_shard(std::string_view text) {
    const auto read = [](std::string_view digits, std::size_t& number) {
        const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number);
        return problem == std::errc() && end == digits.end();
    };
    const std::size_t slash = text.find('/');
    Shard shard;
    if (slash == std::string_view::npos || !read(text.substr(0, slash), shard.index) ||
        !read(text.substr(slash + 1), shard.count) || shard.index >= shard.count)
        throw std::invalid_argument("--shard takes I/N with I from 0 to N - 1, such as 0/4");
    return shard;
}

class CommandLine {
public:
    explicit CommandLine(const Registry& registry) : registry_(registry) {
        app_.set_version_flag("--version", "weirline " WEIRLINE_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer(
            "To begin:\n  weirline init > job.yaml\n  weirline run job.yaml --limit 5\n  weirline run "
            "job.yaml\n\n"
            "\"weirline COMMAND --help\" shows a command's flags, with examples.");
        add_running_commands();
        add_search_command();
        add_describing_commands();
        add_writing_commands();
    }

    int run(int argc, const char* const* argv) try {
        app_.parse(argc, argv);
        if (!app_.get_subcommands().empty()) return exit_code_;
        std::cerr << app_.help();
        return exit_code::usage;
    } catch (const CLI::ParseError& error) {
        return app_.exit(error) == 0 ? exit_code::ok : exit_code::usage;
    }

private:
    CLI::App& add(const char* name, const char* help, const std::vector<std::string>& examples,
                  std::function<void()> action) {
        std::string footer = "Examples:";
        for (const std::string& example : examples)
            footer += "\n  weirline " + std::string(name) + " " + example;
        return *app_.add_subcommand(name, help)->footer(footer)->callback(std::move(action));
    }

    CLI::App& with_pipeline(CLI::App& command) {
        command.add_option("FILE", flags_.file, "The pipeline file")->required();
        command.add_option("--set", flags_.settings, "Overrides a param")
            ->type_name("NAME=VALUE")
            ->allow_extra_args(false);
        command.add_option("--shard", flags_.shard, "Takes part I, from 0, of N of the items")
            ->type_name("I/N");
        return command;
    }

    CLI::App& with_watching(CLI::App& command) {
        command.add_option("--report", flags_.report_path, "Writes the report as JSON")->type_name("FILE");
        command
            .add_option("--log", flags_.log_path, "Appends a JSON line for each event; - is standard error")
            ->type_name("FILE");
        command.add_option("--metrics", flags_.metrics_address, "Serves /metrics and /health")
            ->type_name("HOST:PORT");
        command.add_option("--progress", progress_, "By default live on a terminal, else plain")
            ->type_name("STYLE")
            ->check(CLI::IsMember({"live", "plain", "json", "none"}));
        command.add_option("--interval", interval_, "The time between two showings of progress")
            ->type_name("TIME")
            ->check(check_interval);
        command.add_flag("--offline", is_offline_, "Calls no service: what no cache has fails");
        command.add_flag("-q,--quiet", flags_.quiet, "Prints only what went wrong");
        return with_pipeline(command);
    }

    void add_running_commands() {
        CLI::App& run = with_watching(
            add("run", "Runs a pipeline, or resumes it",
                {"job.yaml --set out=chunks.jsonl --report report.json", "job.yaml --limit 3 --until decode",
                 "job.yaml --shard 0/4", "job.yaml --progress json --metrics 127.0.0.1:9464"},
                [this] {
                    flags_.is_trial = trial_.items || !trial_.until.empty();
                    exit_code_ =
                        run_pipeline(load_to_run(flags_.is_fresh ? Purpose::fresh : Purpose::run), flags_);
                }));
        CLI::Option* fresh = run.add_flag("--fresh", flags_.is_fresh,
                                          "Builds everything anew, swaps it in, and keeps the old as *.old");
        add_overrides(run)->excludes(fresh);
        run.add_option("--limit", trial_.items, "A trial: prints what the first N items give")
            ->type_name("N")
            ->check(CLI::Range(std::int64_t{1}, static_cast<std::int64_t>(no_bound)).description(""))
            ->excludes(fresh);
        run.add_option("--until", trial_.until, "A trial: prints what this stage gives")
            ->type_name("STAGE")
            ->excludes(fresh);
        add_overrides(with_watching(add("retry", "Sends the failed records back in", {"job.yaml"}, [this] {
            flags_.is_retry = true;
            exit_code_ = retry_failures(load_to_run(Purpose::retry), flags_);
        })));
        CLI::App& dismiss =
            with_pipeline(add("dismiss", "Gives up on standing failures",
                              {"job.yaml", "job.yaml --stage decode --kind unsupported"},
                              [this] { std::cerr << printable_lines(dismiss_failures(load({}), choice_)); }));
        dismiss.add_option("--stage", choice_.stage, "Only those of this stage")->type_name("STAGE");
        dismiss.add_option("--kind", choice_.kind, "Only those whose error is of this kind")
            ->type_name("KIND");
    }

    // Returns --keep.
    CLI::Option* add_overrides(CLI::App& command) {
        command.add_flag("--force", forces_, "Allows a large prune, or a --fresh with many failures");
        return command.add_flag("--keep", keeps_work_,
                                "Goes on with a changed pipeline, and keeps what is done");
    }

    void add_search_command() {
        CLI::App& search = with_pipeline(
            add("search", "Searches a pipeline's table for the question after FILE",
                {R"(site.yaml "how do I begin?")", R"(site.yaml "foreign key" --top 20 --json)"},
                [this] { exit_code_ = search_table(load({}), search_); }));
        // What is no flag of ours is the question, even if it starts with a dash.
        search.allow_extras()->parse_complete_callback([this, &search] {
            std::vector<std::string> words = search.remaining();
            std::erase(words, "--");
            if (search.remaining().empty()) throw CLI::RequiredError("A question after FILE");
            search_.question = repair_utf8(CLI::detail::join(words, " "));
        });
        search.add_option("--top", search_.top, "The most rows to show. By default 5")
            ->type_name("N")
            ->check(CLI::Range(1, 100'000).description(""));
        search
            .add_option("--stage", search_.stage, "The stage whose table is searched. By default the first")
            ->type_name("STAGE");
        search.add_flag("--json", search_.as_json,
                        "Prints a line for each row, with its columns and its score");
    }

    void add_describing_commands() {
        with_pipeline(add("check", "Validates a pipeline, and prints every bound",
                          {"job.yaml --set urls=more.txt"},
                          [this] { std::cout << printable_lines(describe_bounds(load({}))); }));
        with_pipeline(add("status", "Says what is done, has failed and is left", {"job.yaml"}, [this] {
            const std::string text = describe_status(load({.purpose = Purpose::survey}), flags_);
            std::cout << (flags_.as_json ? text : printable_lines(text));
        })).add_flag("--json", flags_.as_json, "Prints the same facts as one line of JSON");
        add("why", "Says which limit held a run back", {"report.json"},
            [this] { std::cout << printable_lines(explain_report(subject_)); })
            .add_option("REPORT", subject_, "What --report wrote")
            ->required();
        with_pipeline(add("graph", "Draws a pipeline with its bounds",
                          {"job.yaml", "job.yaml --format dot | dot -Tsvg > job.svg"},
                          [this] { std::cout << draw_pipeline(load({}), format_ == "dot"); }))
            .add_option("--format", format_, "By default mermaid")
            ->check(CLI::IsMember({"mermaid", "dot"}));
    }

    void add_writing_commands() {
        CLI::App& init = add("init", "Prints a pipeline file to start from",
                             {"> job.yaml", "rag --output rag.yaml"}, [this] { print_starting_file(); });
        init.add_option("TEMPLATE", subject_,
                        CLI::detail::join(starting_file_names(), ", ") + ". By default ingest");
        init.add_option("-o,--output", output_, "Saves it under this name, which must be new")
            ->type_name("FILE");
        CLI::App& stages =
            add("stages", "Lists the kinds of stage, or one kind's options", {"fetch"}, [this] {
                std::cout << (as_page_ ? reference_page(registry_) : describe_kinds(registry_, subject_));
            });
        stages.add_option("KIND", subject_);
        stages.add_flag("--markdown", as_page_, "Prints the reference page");
        add("schema", "Prints a JSON Schema of pipeline files, for editors", {"> weirline.schema.json"},
            [this] { std::cout << to_json(pipeline_schema(registry_)) << '\n'; });
    }

    void print_starting_file() const {
        const std::string_view text = starting_file(subject_.empty() ? "ingest" : subject_);
        if (!OutputFile::is_direct(output_) && std::filesystem::exists(output_))
            throw std::runtime_error(output_ + " exists already");
        OutputFile file(output_, {});
        std::ignore = file.write(text);
        file.publish();
    }

    Pipeline load(LoadOptions options) const {
        for (const std::string& setting : flags_.settings) {
            const std::size_t equals = setting.find('=');
            if (equals == 0 || equals == std::string::npos)
                throw std::invalid_argument("--set takes NAME=VALUE");
            options.params[setting.substr(0, equals)] = setting.substr(equals + 1);
        }
        if (!flags_.shard.empty()) options.shard = parse_shard(flags_.shard);
        if (!flags_.log_path.empty() && flags_.log_path != "-")
            options.other_outputs.push_back(flags_.log_path);
        if (!flags_.report_path.empty()) options.other_outputs.push_back(flags_.report_path);
        return load_pipeline(flags_.file, registry_, options);
    }

    Pipeline load_to_run(Purpose purpose) {
        const bool shows_none =
            progress_.empty() ? flags_.quiet || flags_.log_path == "-" : progress_ == "none";
        Pipeline pipeline = load({.purpose = purpose,
                                  .trial = flags_.is_trial ? std::optional(trial_) : std::nullopt,
                                  .shows_progress = !shows_none || !flags_.metrics_address.empty(),
                                  .keeps_work = keeps_work_,
                                  .forces = forces_,
                                  .is_offline = is_offline_});
        const bool is_live = progress_.empty() ? can_draw() && !flags_.is_trial && !uses_terminal(pipeline)
                                               : progress_ == "live";
        flags_.progress = shows_none            ? Progress::none
                          : is_live             ? Progress::live
                          : progress_ == "json" ? Progress::json
                                                : Progress::plain;
        flags_.interval = parse_duration(interval_);
        return pipeline;
    }

    const Registry& registry_;
    CLI::App app_{"Runs staged dataflow pipelines in which everything is bounded.", "weirline"};
    RunFlags flags_;
    SearchFlags search_;
    Trial trial_;
    std::string subject_;
    std::string progress_;
    std::string interval_;
    std::string format_;
    std::string output_ = "-";
    FailureChoice choice_;
    bool keeps_work_ = false;
    bool forces_ = false;
    bool is_offline_ = false;
    bool as_page_ = false;
    int exit_code_ = exit_code::ok;
};

}  // namespace

int run_command_line(int argc, const char* const* argv, const Registry& registry) {
    runner::reserve_standard_streams();
    // These then come as errors from write(), where they can be explained.
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    try {
        return CommandLine(registry).run(argc, argv);
    } catch (const PipelineError& error) {
        std::cerr << runner::printable_lines(error.what()) << '\n';
        return exit_code::wrong_pipeline;
    } catch (const std::invalid_argument& error) {
        std::cerr << "weirline: " << runner::printable_lines(error.what()) << '\n';
        return exit_code::usage;
    } catch (const std::exception& error) {
        std::cerr << "weirline: " << runner::printable_lines(error.what()) << '\n';
        return exit_code::failed;
    }
}

}  // namespace weirline
