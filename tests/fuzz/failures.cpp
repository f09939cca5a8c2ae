#include "state/failure_io.hpp"
#include "targets.hpp"

#include <weirline/text.hpp>

#include <filesystem>

namespace weirline::fuzz {
namespace {

constexpr std::string_view saved_body = "the only body";

void check_failure(const state::FailedRecord& failed) {
    static JsonParser parser;
    const auto& body = failed.record.body;
    const bool is_saved = body && !body->unread;
    require(!is_saved || body->loaded == saved_body, "a body is one that was saved");
    require(!failed.at.stage.empty(), "a failure has a stage");

    const std::string line = state::to_line(failed, is_saved ? "f.bodies/1" : "");
    require(is_utf8(line) && line.find_first_of("\r\n") == std::string::npos, "it is a line of text", line);
    std::string body_path;
    const state::FailedRecord again = state::from_line(line, parser, body_path);
    require(state::to_line(again, body_path) == line, "a failure reads back as it was written", line);
}

}  // namespace

bool failures(std::string_view input) {
    if (std::filesystem::create_directory("f.bodies")) write_file("f.bodies/1", saved_body);
    write_file("f", input);
    std::vector<state::FailedRecord> all;
    try {
        state::read_failure_file("f", {},
                                 [&](state::FailedRecord failed) { all.push_back(std::move(failed)); });
    } catch (const StageError& error) {
        const std::string_view message = error.what();
        require(message.starts_with("f:") && is_utf8(message), "an error names its line", message);
        return false;
    }
    for (const state::FailedRecord& failed : all) check_failure(failed);
    return true;
}

}  // namespace weirline::fuzz
