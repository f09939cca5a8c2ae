#include "commands.hpp"

#include <weirline/runner.hpp>

#include <CLI/CLI.hpp>

#include <csignal>
#include <iostream>

namespace weirline {
namespace {

using namespace runner;

struct Arguments {
    std::string file;
    std::vector<std::string> settings;
    RunFlags run;
    bool fresh = false;
};

CLI::App* add_pipeline_command(CLI::App& app, const char* name, const char* help, Arguments& arguments) {
    CLI::App* command = app.add_subcommand(name, help);
    command->add_option("FILE", arguments.file, "The pipeline file")->required();
    command->add_option("--set", arguments.settings, "Overrides a param")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    return command;
}

CLI::App* add_running_command(CLI::App& app, const char* name, const char* help, Arguments& arguments) {
    CLI::App* command = add_pipeline_command(app, name, help, arguments);
    command->add_option("--report", arguments.run.report_path, "Writes counts and peaks as JSON")
        ->type_name("FILE");
    command->add_flag("-q,--quiet", arguments.run.quiet, "Prints only what went wrong");
    return command;
}

Pipeline load(const Arguments& arguments, const Registry& registry, Purpose purpose) {
    LoadOptions options{.purpose = purpose};
    for (const std::string& setting : arguments.settings) {
        const std::size_t equals = setting.find('=');
        if (equals == 0 || equals == std::string::npos) throw std::invalid_argument("--set takes NAME=VALUE");
        options.params[setting.substr(0, equals)] = setting.substr(equals + 1);
    }
    if (!arguments.run.report_path.empty()) options.other_outputs.push_back(arguments.run.report_path);
    return load_pipeline(arguments.file, registry, options);
}

}  // namespace

int run_command_line(int argc, const char* const* argv, const Registry& registry) {
    // These then come as errors from write(), where they can be explained.
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);

    Arguments arguments;
    CLI::App app("Runs staged dataflow pipelines in which everything is bounded.", "weirline");
    app.require_subcommand(1);
    CLI::App* run = add_running_command(app, "run", "Runs a pipeline, or resumes it", arguments);
    run->add_flag("--fresh", arguments.fresh, "Starts over, and keeps the old outputs as *.old");
    const CLI::App* retry = add_running_command(app, "retry", "Sends the failed records back in", arguments);
    const CLI::App* status =
        add_pipeline_command(app, "status", "Says what is done, has failed and is left", arguments);
    add_pipeline_command(app, "check", "Validates a pipeline, and prints every bound in force", arguments);

    std::string kind;
    bool as_page = false;
    CLI::App* stages = app.add_subcommand("stages", "Lists the kinds of stage, or one kind's options");
    stages->add_option("KIND", kind);
    stages->add_flag("--markdown", as_page, "Prints the reference page");

    try {
        app.parse(argc, argv);
        if (stages->parsed()) {
            std::cout << (as_page ? reference_page(registry) : describe_kinds(registry, kind));
            return exit_code::ok;
        }
        const Purpose purpose = retry->parsed()    ? Purpose::retry
                                : status->parsed() ? Purpose::survey
                                : arguments.fresh  ? Purpose::fresh
                                                   : Purpose::run;
        const Pipeline pipeline = load(arguments, registry, purpose);
        if (arguments.fresh) set_outputs_aside(pipeline);
        if (run->parsed()) return run_pipeline(pipeline, arguments.run);
        if (retry->parsed()) return retry_failures(pipeline, arguments.run);
        std::cout << (status->parsed() ? describe_status(pipeline) : describe_bounds(pipeline));
        return exit_code::ok;
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_code::ok : exit_code::usage;
    } catch (const PipelineError& error) {
        std::cerr << error.what() << '\n';
        return exit_code::wrong_pipeline;
    } catch (const std::invalid_argument& error) {
        std::cerr << "weirline: " << error.what() << '\n';
        return exit_code::usage;
    } catch (const std::exception& error) {
        std::cerr << "weirline: " << error.what() << '\n';
        return exit_code::failed;
    }
}

}  // namespace weirline
