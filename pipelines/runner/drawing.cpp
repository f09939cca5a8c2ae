// A pipeline and its bounds, as Mermaid or DOT.

#include "commands.hpp"
#include "formatting.hpp"

#include <weirline/detail/run.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weirline::runner {
namespace {

using Lines = std::vector<std::string>;

class Drawing {
public:
    Drawing(bool as_dot, const Secrets& secrets) : as_dot_(as_dot), secrets_(secrets) {}

    void node(const std::string& id, const Lines& lines, bool is_round) {
        text_ += as_dot_    ? fmt::format("  {} [label={}, shape={}];\n", id, label(lines),
                                       is_round ? "ellipse" : "box")
                 : is_round ? fmt::format("  {}([{}])\n", id, label(lines))
                            : fmt::format("  {}[{}]\n", id, label(lines));
    }

    void edge(const std::string& from, const std::string& to, const Lines& lines) {
        text_ += as_dot_ ? fmt::format("  {} -> {} [label={}];\n", from, to, label(lines))
                         : fmt::format("  {} -->|{}| {}\n", from, label(lines), to);
    }

    void tie(const std::string& from, const std::string& to) {
        text_ += as_dot_ ? fmt::format("  {} -> {} [style=dotted, arrowhead=none];\n", from, to)
                         : fmt::format("  {} -.- {}\n", from, to);
    }

    std::string finish() const {
        return as_dot_ ? "digraph pipeline {\n" + text_ + "}\n" : "flowchart TD\n" + text_;
    }

private:
    // Both languages read character references, so no name can be markup.
    std::string label(const Lines& lines) const {
        std::string text = "\"";
        for (const std::string& line : lines) {
            if (&line != lines.data()) text += as_dot_ ? "\\n" : "<br/>";
            for (const char letter : printable(secrets_.hide(line))) {
                if (as_dot_ && letter == '\\') {
                    text += "\\\\";
                } else if (std::string_view("\"#&<>`|\\$").find(letter) != std::string_view::npos) {
                    text += fmt::format("{}#{};", as_dot_ ? "&" : "", static_cast<int>(letter));
                } else {
                    text += letter;
                }
            }
        }
        return text + '"';
    }

    const bool as_dot_;
    const Secrets& secrets_;
    std::string text_;
};

Lines stage_lines(const StagePlan& stage, const Plan& plan) {
    const StageOptions& options = stage.options;
    Lines lines{stage.name == stage.kind ? stage.name : stage.name + " (" + stage.kind + ")",
                "concurrency " + describe_cap(stage, plan)};
    if (options.rate) lines.push_back("rate " + to_string(*options.rate));
    if (options.timeout && *options.timeout < forever)
        lines.push_back("timeout " + to_string(*options.timeout));
    if (options.retry.attempts > 1) lines.push_back(format_count(options.retry.attempts) + " attempts");
    if (options.ordered || plan.options.ordered) lines.emplace_back("ordered");
    return lines;
}

}  // namespace

std::string draw_pipeline(const Pipeline& pipeline, bool as_dot) {
    const Plan& plan = pipeline.plan;
    Drawing drawing(as_dot, pipeline.facts->secrets);
    const auto id_of = [&](const std::string& name) {
        return fmt::format(
            "s{}", std::count_if(plan.stages.begin(), std::ranges::find(plan.stages, name, &StagePlan::name),
                                 [](const StagePlan& stage) { return !stage.wiring.is_hidden; }));
    };
    Lines run{plan.name, "memory " + format_bytes(plan.options.memory.count)};
    if (plan.options.deadline) run.push_back("deadline " + to_string(*plan.options.deadline));
    drawing.node("run", run, true);
    for (const StagePlan& stage : plan.stages) {
        if (!stage.wiring.part_of.empty() || stage.wiring.is_hidden) continue;
        drawing.node(id_of(stage.name), stage_lines(stage, plan), false);
        const Buffer& buffer = stage.options.buffer;
        Lines edge{format_count(buffer.items) + " items, " + format_bytes(buffer.bytes.count)};
        if (stage.when || stage.otherwise) edge.insert(edge.begin(), stage.otherwise ? "otherwise" : "when");
        for (const std::string& producer : producers_of(stage, plan))
            drawing.edge(id_of(producer), id_of(stage.name), edge);
    }
    for (const NamedLimit& named : pipeline.limits) {
        const std::string id = fmt::format("limit{}", &named - pipeline.limits.data());
        Lines lines = bounds_of(named);
        lines.insert(lines.begin(), "limit " + named.limit.options().name);
        drawing.node(id, lines, true);
        for (const StagePlan& stage : plan.stages) {
            if (std::ranges::count(stage.options.limits, named.limit) > 0) drawing.tie(id, id_of(stage.name));
        }
    }
    return drawing.finish();
}

}  // namespace weirline::runner
