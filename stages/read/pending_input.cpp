#include "read/pending_input.hpp"

#include <weirline/text.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace weirline::stages {
namespace {

// Never replaces a file, since an earlier one may be the only copy of its rows. Only its owner may read it,
// as nobody else could read the pipe.
std::string save_as_new_file(const std::string& stem, const std::string& extension, std::string_view bytes) {
    for (std::size_t number = 1;; ++number) {
        std::string path =
            fmt::format("{}{}.{}", stem, number > 1 ? fmt::format("-{}", number) : "", extension);
        if (!FileDescriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) {
            if (errno == EEXIST) continue;
            fail_to("create", path);
        }
        try {
            append_durably(path, bytes);
            sync_folder_of(path);
        } catch (const StageError&) {
            ::unlink(path.c_str());
            throw;
        }
        return path;
    }
}

}  // namespace

bool reading_consumes(const std::string& path) {
    struct stat status {};
    if ((path == "-" ? ::fstat(STDIN_FILENO, &status) : ::stat(path.c_str(), &status)) != 0) return false;
    return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode);
}

void PendingInput::add(Line row) {
    // Only its beginning is known, which would pass for a whole line.
    if (row.fault == Line::Fault::too_long) row.text.clear();
    const std::lock_guard lock(mutex_);
    unsettled_.emplace_hint(unsettled_.end(), taken_++, std::move(row.text));
}

void PendingInput::add(std::shared_ptr<const Body> whole_input) {
    add(Line());
    const std::lock_guard lock(mutex_);
    whole_input_ = std::move(whole_input);
}

// The failure stands for the rest of the input.
void PendingInput::end_in_failure() {
    add(Line());
    unfinished_.clear();
    if (rows_) rows_->file.reset();
}

void PendingInput::settle(const Settlement& settlement) noexcept {
    if (settlement.outcome == ItemOutcome::pending || !settlement.complete) return;
    const std::lock_guard lock(mutex_);
    unsettled_.erase(settlement.item);
    whole_input_.reset();
}

void PendingInput::take_read_ahead() {
    if (!rows_ || !rows_->file) return;
    rows_->file->close();
    try {
        while (std::optional<Row> row = rows_->reader->next(notes_)) add(std::move(row->line));
    } catch (const StageError&) {
        unfinished_ = rows_->reader->read_ahead();
    }
}

void PendingInput::keep() {
    take_read_ahead();
    const std::string bytes = text();
    if (bytes.empty()) return;
    std::string stem = stage_ + ".pending";
    std::ranges::replace(stem, '/', '-');
    const std::string extension = rows_ ? rows_->extension : "bin";
    std::string path;
    try {
        path = save_as_new_file(stem, extension, bytes);
    } catch (const StageError&) {
        path = save_as_new_file(std::filesystem::temp_directory_path() / stem, extension, bytes);
    }
    notes_.warn(fmt::format(
        "unfinished input from the pipe is kept in {} ({}); {}pipe it into the next run", path, describe(),
        has_state_ ? "" : "move the unfinished outputs away, since a run starts them anew, and "));
}

std::string PendingInput::text() const {
    if (!rows_) return whole_input_ ? whole_input_->loaded : unfinished_;
    const RecordReader::Heading& heading = rows_->reader->heading();
    std::string rows;
    const auto add_row = [&](const std::string& row) {
        if (!row.empty()) rows.append(rows.empty() ? "" : heading.separator).append(row);
    };
    for (const auto& entry : unsettled_) add_row(entry.second);
    add_row(unfinished_);
    if (trim(rows).empty()) return {};
    if (unfinished_.empty()) rows += heading.ending;
    return std::string(rows_->header_line - 1, '\n') + heading.text + rows;
}

std::string PendingInput::describe() const {
    if (!rows_) return whole_input_ ? "the whole input" : "the beginning of the input";
    return fmt::format("{} {}{}{}", unsettled_.size(), unsettled_.size() == 1 ? "record" : "records",
                       trim(unfinished_).empty() ? "" : ", and then text whose end had not arrived",
                       rows_->reader->lines().converts() ? ", as UTF-8" : "");
}

void PendingInput::amend(Report& report) const noexcept {
    const auto row = std::ranges::find(report.stages, stage_, &StageReport::name);
    if (row == report.stages.end() || taken_ <= row->in) return;
    report.items.read += taken_ - row->in;
    report.items.pending += taken_ - row->in;
}

}  // namespace weirline::stages
