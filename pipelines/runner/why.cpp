// Reads a report back, and explains its bottleneck.

#include "commands.hpp"
#include "formatting.hpp"

#include <weirline/output_file.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

namespace weirline::runner {
namespace {

constexpr Bytes largest_report = mebibytes(64);
// Below this share of the time, the report names the busiest stage for want of a limit that binds.
constexpr double least_binding_share = 0.5;

const Json& member(const Json& object, std::string_view name) {
    if (const Json* found = object.find(name)) return *found;
    throw StageError("report", fmt::format(R"(it has no "{}")", name));
}

std::string words(const Json& object, std::string_view name) {
    return printable(std::string(member(object, name).text()));
}

double figure(const Json& object, std::string_view name) {
    const std::string_view text = member(object, name).text();
    double value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc()) return value;
    throw StageError("report", fmt::format(R"(its "{}" is not a number)", name));
}

Row load_row(const Json& load) {
    const std::string shared = load.find("shared") == nullptr ? "" : " of " + words(load, "shared");
    return {words(load, "stage"), words(load, "limit") + shared, format_share(figure(load, "share"))};
}

std::string explanation(const Json& report) {
    if (const std::string version = words(report, "version"); version != "1" && version != "2")
        throw StageError("report", "its version is " + version + ", and this weirline reads 1 and 2");
    const Json& bottleneck = member(report, "bottleneck");
    if (bottleneck.is(Json::Type::null)) return "The run was over too soon for any limit to hold it back.\n";

    std::vector<Row> loads{{"stage", "limit", "in use"}, load_row(bottleneck)};
    for (const Json& load : member(bottleneck, "next").array()) loads.push_back(load_row(load));
    std::vector<Row> times{{"stage", "working", "starved", "blocked", "throttled"}};
    for (const Json& stage : member(report, "stages").array()) {
        Row row{words(stage, "name")};
        for (std::size_t column = 1; column < times.front().size(); ++column)
            row.push_back(format_share(figure(member(stage, "time"), times.front()[column])));
        times.push_back(std::move(row));
    }
    const std::string time = format_seconds(figure(report, "seconds"));
    return fmt::format(
        "{}\n\n{}\nThe busiest limits:\n{}\nHow each stage's slots spent their time:\n{}",
        figure(bottleneck, "share") < least_binding_share
            ? fmt::format("This run took {}.", time)
            : fmt::format("The bottleneck of this run of {} was {}: {}.", time, loads[1][0], loads[1][1]),
        wrapped(words(bottleneck, "advice"), 0), format_table(loads, 2), format_table(times, 1));
}

}  // namespace

std::string explain_report(const std::string& path) {
    if (std::error_code problem; std::filesystem::file_size(path, problem) > largest_report.count)
        throw std::runtime_error(problem ? "cannot read " + path + ": " + problem.message()
                                         : path + " is too large to be a report");
    const std::string file = read_whole_file(path);
    try {
        return explanation(JsonParser().parse(trim(file)));
    } catch (const StageError& error) {
        throw std::runtime_error(fmt::format(
            R"({} is not a report: {}; "weirline run FILE --report REPORT" writes one)", path, error.what()));
    }
}

}  // namespace weirline::runner
