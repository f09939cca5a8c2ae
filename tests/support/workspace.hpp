#pragma once

#include "support/process.hpp"

#include <weirline/record.hpp>

#include <memory>

namespace weirline::testing {

Strings lines_of(std::string_view text);
Strings sorted(Strings strings);
std::string repeated(std::string_view text, std::size_t times);
// "0\n1\n…"
std::string numbered_lines(std::size_t count);
// A field of one JSON text, by its path with dots. Throws if it is absent.
std::string field(std::string_view json, const std::string& path);
std::size_t number(std::string_view json, const std::string& path);
// That field of each line.
Strings column(std::string_view json_lines, const std::string& path);
std::string read_file(const std::filesystem::path& path);
// The fenced blocks of a Markdown page.
Strings code_blocks(const std::filesystem::path& page, const std::string& language);

// A temporary folder in which to run the weirline binary as a user would.
class Workspace {
public:
    Workspace();
    Workspace(const Workspace&) = delete;
    ~Workspace();

    const std::filesystem::path& folder() const { return folder_; }
    void write(const std::string& name, std::string_view content) const;
    std::string read(const std::string& name) const { return read_file(folder_ / name); }
    bool has(const std::string& name) const { return std::filesystem::exists(folder_ / name); }

    Finished weirline(Strings arguments) const;
    Finished shell(const std::string& command) const;
    // Saves the pipeline as job.yaml and starts it, with a report in report.json.
    std::unique_ptr<Process> start(const std::string& pipeline, const Strings& flags = {}) const;
    Finished run(const std::string& pipeline, const Strings& flags = {}) const;
    // Runs these stages in order and writes to standard output. Each is what follows a "- ".
    Finished run_stages(const Strings& stages) const;

    std::string report() const { return read("report.json"); }
    std::string failures() const { return read("job.failed.jsonl"); }

    Strings environment;

private:
    std::filesystem::path folder_;
};

}  // namespace weirline::testing
