#include "support/workspace.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace weirline::testing {

Strings lines_of(std::string_view text) {
    Strings lines;
    std::istringstream stream{std::string(text)};
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

Strings sorted(Strings strings) {
    std::ranges::sort(strings);
    return strings;
}

std::string repeated(std::string_view text, std::size_t times) {
    std::string all;
    for (; times > 0; --times) all += text;
    return all;
}

std::string numbered_lines(std::size_t count) {
    std::string lines;
    for (std::size_t line = 0; line < count; ++line) lines += std::to_string(line) + '\n';
    return lines;
}

std::string field(std::string_view json, const std::string& path) {
    return to_text(Record(JsonParser().parse(json).object()).at(FieldPath(path)));
}

std::size_t number(std::string_view json, const std::string& path) { return std::stoul(field(json, path)); }

Strings column(std::string_view json_lines, const std::string& path) {
    Strings values = lines_of(json_lines);
    for (std::string& value : values) value = field(value, path);
    return values;
}

std::string read_file(const std::filesystem::path& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error("there is no file " + path.string());
    return (std::ostringstream() << file.rdbuf()).str();
}

Strings code_blocks(const std::filesystem::path& page, const std::string& language) {
    const std::string text = read_file(page);
    const std::string fence = "```" + language + "\n";
    Strings blocks;
    for (std::size_t at = text.find(fence); at != std::string::npos; at = text.find(fence, at)) {
        at += fence.size();
        blocks.push_back(text.substr(at, text.find("```", at) - at));
    }
    return blocks;
}

Workspace::Workspace() {
    std::string pattern = std::filesystem::temp_directory_path() / "weirline-test-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error(describe_errno("make", pattern));
    folder_ = pattern;
}

Workspace::~Workspace() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

void Workspace::write(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << content;
}

Finished Workspace::weirline(Strings arguments) const {
    arguments.insert(arguments.begin(), WEIRLINE_BINARY);
    Process process(arguments, folder_, environment);
    process.close_input();
    return process.wait();
}

Finished Workspace::shell(const std::string& command) const {
    Strings variables = environment;
    variables.emplace_back("WEIRLINE=" WEIRLINE_BINARY);
    Process process({"bash", "-c", command}, folder_, variables);
    process.close_input();
    return process.wait();
}

std::unique_ptr<Process> Workspace::start(const std::string& pipeline, const Strings& flags) const {
    write("job.yaml", pipeline);
    Strings command{WEIRLINE_BINARY, "run", "job.yaml", "--report", "report.json"};
    command.insert(command.end(), flags.begin(), flags.end());
    return std::make_unique<Process>(command, folder_, environment);
}

Finished Workspace::run(const std::string& pipeline, const Strings& flags) const {
    const auto process = start(pipeline, flags);
    process->close_input();
    return process->wait();
}

Finished Workspace::run_stages(const Strings& stages) const {
    std::string pipeline = "ordered: true\nstages:\n";
    for (const std::string& stage : stages) pipeline += "- " + stage + "\n";
    return run(pipeline + "- write: {path: '-'}\n");
}

}  // namespace weirline::testing
