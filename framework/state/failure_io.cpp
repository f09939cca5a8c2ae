#include "failure_io.hpp"

#include <weirline/detail/failure_file.hpp>
#include <weirline/digest.hpp>
#include <weirline/json_memory.hpp>
#include <weirline/text.hpp>

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace weirline::state {
namespace {

namespace fs = std::filesystem;

constexpr Bytes longest_line = mebibytes(900);  // SQLite holds no more in one value.

bool next_line(std::istream& file, std::string& line) {
    line.clear();
    for (std::istreambuf_iterator<char> letter(file), end; letter != end; ++letter) {
        if (*letter == '\n' || *letter == '\r') {
            if (*letter++ == '\r' && letter != end && *letter == '\n') ++letter;
            return true;
        }
        if (line.size() == longest_line.count)
            throw StageError("too_large", "the line is longer than " + to_string(longest_line));
        line += *letter;
    }
    return !line.empty();
}

std::string save_shared_body(const std::string& failure_path, const Body& body, Privacy privacy) {
    const std::string folder = failure_bodies_folder(failure_path);
    fs::create_directories(folder);
    privacy.protect(folder);
    std::string path = folder + "/" + to_hex(digest_of({body.loaded}));
    const std::string own = path + "." + std::to_string(::getpid());
    fs::remove(own);
    append_durably(own, body.loaded);
    privacy.protect(own);
    fs::rename(own, path);
    sync_folder_of(path);
    return path;
}

}  // namespace

FailureWriter::FailureWriter(std::string path, Privacy privacy)
    : path_(std::move(path)),
      privacy_(privacy),
      bodies_(failure_bodies_folder(path_)),
      unfinished_bodies_(bodies_ + std::string(OutputFile::unfinished_suffix)) {}

void FailureWriter::add(const FailedRecord& failed) {
    // Failures are still written after a cancellation, so this file gets no token.
    if (!file_) {
        file_.emplace(path_, std::stop_token());
        privacy_.protect(path_ + std::string(OutputFile::unfinished_suffix));
    }
    const bool saves_body = failed.record.body && !failed.record.body->unread && !file_->is_direct();
    if (!file_->write(to_line(failed, saves_body ? save_body(failed.record.body) : "") + '\n'))
        throw StageError("io", "nobody reads the failures in " + path_, Severity::fatal);
}

void FailureWriter::replace() {
    if (!file_) return;
    file_->finish();
    if (file_->is_direct()) return;
    fs::remove_all(bodies_);
    if (bodies_written_ > 0) {
        privacy_.protect_all(unfinished_bodies_);
        sync_folder_of(unfinished_bodies_ + "/1");
        fs::rename(unfinished_bodies_, bodies_);
    }
    file_->publish();
}

void FailureWriter::remove() {
    if (file_ || OutputFile::is_direct(path_) || !fs::is_regular_file(path_)) return;
    fs::remove(path_);
    fs::remove_all(failure_downloads_folder(path_));
    fs::remove_all(bodies_);
}

std::string FailureWriter::save_body(const std::shared_ptr<const Body>& body) {
    // The records made from one document share its body. Only a body that is still held can come again.
    std::erase_if(saved_, [](const auto& entry) { return entry.first.expired(); });
    const auto [entry, is_new] = saved_.try_emplace(body, bodies_written_ + 1);
    if (is_new) {
        if (bodies_written_ == 0) {
            fs::remove_all(unfinished_bodies_);
            fs::create_directories(unfinished_bodies_);
            privacy_.protect(unfinished_bodies_);
        }
        append_durably(unfinished_bodies_ + "/" + std::to_string(++bodies_written_), body->loaded);
    }
    return bodies_ + "/" + std::to_string(entry->second);
}

void read_failure_file(const std::string& path, Bytes budget, const std::function<void(FailedRecord)>& take) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw StageError("io", describe_errno("read", path), Severity::fatal);
    // Stages may have added to a record since it was parsed.
    const Bytes most_json{2 * std::min(most_json_memory(budget).count, no_bound / 2)};
    JsonParser parser;
    std::string line;
    std::string body_path;
    std::size_t number = 1;
    try {
        for (; next_line(file, line); ++number) {
            if (!is_utf8(line)) throw StageError("charset", "the line is not UTF-8 text");
            if (trim(line).empty()) continue;
            checked_json_memory(line, most_json);
            FailedRecord failed = from_line(trim(line), parser, body_path);
            if (auto& body = failed.record.body; body && !body->unread) {
                // Only its own folder is read, wherever the line points.
                const fs::path saved = fs::path(failure_bodies_folder(path)) / fs::path(body_path).filename();
                body = std::make_shared<const Body>(Body{read_whole_file(saved), body->type, body->name});
            }
            take(std::move(failed));
        }
    } catch (const StageError& trouble) {
        throw StageError(trouble.error().kind, path + ":" + std::to_string(number) + ": " + trouble.what(),
                         Severity::fatal);
    }
}

void append_failures(const std::string& path, const std::vector<FailedRecord>& failures, Privacy privacy) {
    std::string lines;
    for (const FailedRecord& failed : failures) {
        const std::shared_ptr<const Body>& body = failed.record.body;
        lines += to_line(failed, body && !body->unread ? save_shared_body(path, *body, privacy) : "") + '\n';
    }
    if (lines.empty()) return;
    append_durably(path, lines);
    privacy.protect(path);
    sync_folder_of(path);
}

}  // namespace weirline::state
