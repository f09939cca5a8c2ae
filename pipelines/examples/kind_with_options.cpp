#include <weirline/runner.hpp>
#include <weirline/stages.hpp>

using namespace weirline;

struct FirstLinesOptions {
    FieldPath field{"text"};
    std::size_t lines = 1;
};

void build_first_lines(const FirstLinesOptions& options, StageDraft& draft) {
    if (options.lines > 1000) draft.problem("lines", "keep at most 1000 lines");
    draft.map([options](const Record& input) {
        const std::string_view text = input.at(options.field).text();
        std::size_t end = text.find('\n');
        for (std::size_t line = 1; line < options.lines && end != std::string_view::npos; ++line)
            end = text.find('\n', end + 1);
        Record output = input;
        output.set(options.field, std::string(text.substr(0, end)));
        return output;
    });
}

int main(int argc, char** argv) {
    Registry registry = builtin_stages();
    registry.kinds.push_back(
        define_stage("first_lines", Role::inner, "Cuts a text after its first lines.",
                     OptionSet<FirstLinesOptions>()
                         .option("field", &FirstLinesOptions::field, "The text to cut.")
                         .option("lines", &FirstLinesOptions::lines, "How many to keep."),
                     build_first_lines));
    return run_command_line(argc, argv, registry);
}
