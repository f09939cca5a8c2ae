// All records in one file. It only grows during a run, and is cut back to its mark after a crash. Records
// that have to go are noted in an index, and the file is rewritten without them at the end.

#include "write/file_mark.hpp"
#include "write/json_list.hpp"
#include "write/owner_index.hpp"
#include "write/sinks.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

class FileSink final : public Sink {
public:
    FileSink(std::string path, std::unique_ptr<Formatter> formatter, bool is_log)
        : path_(std::move(path)),
          compression_(compression_of(path_)),
          is_log_(is_log),
          formatter_(std::move(formatter)) {}

    SinkStatus open(const Recovery& recovery, const std::stop_token& /*stop*/) override {
        path_ = prepare_output(path_);
        lock_.emplace(path_);
        recovery_.emplace(recovery);
        if (recovery.mark) mark_ = FileMark::from_text(*recovery.mark);
        const bool is_new_log = is_log_ && recovery.mark && leaves_old_log();
        const bool adds_to_log = is_new_log || (is_log_ && !recovery.mark && !recovery.is_fresh);
        if (adds_to_log) mark_ = {.generation = mark_.generation + 1, .header = mark_.header};
        choose_layout(adds_to_log || (!recovery.mark && recovery.mode == Recovery::Mode::adding));
        if (adds_to_log) mark_.file = GrowingFile::mark_at_end_of(path_, ending());
        finish_rewrite(path_);
        fs::remove(rewrite_path(path_, mark_.generation + 1));
        open_file();
        if (!mark_.index) mark_.unowned = file_->size();
        if (!recovery.scratch_path.empty()) index_.emplace(index_path(mark_.generation), mark_.index);
        if (recovery.is_fresh && recovery.mode == Recovery::Mode::in_place) remove_other_indexes();
        adopt_header();
        return {.is_new_log = is_new_log};
    }

    void encode(const Record& record, Entry& entry) override {
        warn_of_body(record, recovery_->notes);
        const std::lock_guard lock(formatting_);
        formatter_->append(record, entry.bytes, recovery_->notes);
    }

    void apply(const Batch& batch, const std::stop_token& /*stop*/) override {
        batch.each_change([this](const Change& change) {
            if (change.kind == Change::Kind::add) {
                if (!has_records_) start_records();
                add_record(change.part.owner, change.entry);
            } else if (change.kind == Change::Kind::remove && index_) {
                index_->remove(change.part.owner);
                mark_.has_removals = true;
            }
        });
        if (!block_.empty()) send(false);
    }

    std::string sync() override {
        if (!mark_.rewritten_onto.empty()) return mark_.to_text();
        if (!block_.empty() || frame_) send(true);
        mark_.path = path_;
        mark_.file = file_->sync();
        if (index_) mark_.index = index_->sync();
        const std::lock_guard lock(formatting_);
        mark_.header = formatter_->header();
        return mark_.to_text();
    }

    void committed() override {
        if (!mark_.rewritten_onto.empty()) {
            finish_rewrite(path_);
            open_file();
        }
        if (index_ && mark_.generation > 0) fs::remove(index_path(mark_.generation - 1));
    }

    void compact(const std::stop_token& stop) override {
        if (!mark_.has_removals) return;
        sync();
        bool has_any = false;
        index_->each_stretch([&](Owner, std::uint64_t, bool stays) { has_any = has_any || !stays; });
        if (!has_any || rewrite(stop)) mark_.has_removals = false;
    }

    void publish() override {
        formatter_->warn(recovery_->notes);
        if (file_->size() == 0) {
            start_records();
            has_records_ = false;
            send(true);
        }
        if (is_empty_result() && keep_as_old(path_))
            recovery_->notes.warn("there are no records, so the earlier " + path_ + " is kept as " + path_ +
                                  std::string(old_suffix));
        file_->publish();
        is_published_ = true;
        if (recovery_->is_fresh) remove_other_indexes();
    }

    void close(bool /*has_waiting_entries*/) override {
        if (is_published_ || recovery_->outlasts_run || !has_records_) return;
        if (frame_) send(true);
        if (mark_.is_list) file_->sync();
        recovery_->notes.warn(path_ + " is not published; what was written is in " + file_->location());
    }

private:
    std::string index_path(std::uint64_t generation) const {
        return recovery_->scratch_path + ".index-" + recovery_->writer + "-" + std::to_string(generation);
    }

    std::string rewrite_path(const std::string& path, std::uint64_t generation) const {
        return hidden_beside(path, "." + recovery_->writer + "-" + std::to_string(generation));
    }

    // Says whether the log has been moved away, or has a new path.
    bool leaves_old_log() {
        if (mark_.is_staged()) {
            follow_unpublished_log();
            return false;
        }
        std::error_code missing;
        if (mark_.path.empty() || mark_.path == path_ || fs::equivalent(mark_.path, path_, missing))
            return mark_.size() > 0 && mark_.rewritten_onto.empty() &&
                   (!fs::exists(path_) || fs::file_size(path_) == 0);
        finish_rewrite(mark_.path);
        // What a killed run added after its last checkpoint is about to be written again.
        if (recovery_->was_cut_off && fs::exists(mark_.path) &&
            fs::file_size(mark_.path) >= mark_.size() + (mark_.is_list ? 0 : 1))
            GrowingFile(mark_.path, {.mark = mark_.file, .was_cut_off = true, .notes = recovery_->notes},
                        ending(compression_of(mark_.path)));
        return true;
    }

    // What an unpublished run has left goes along to a log's new path, unless it is a copy of the old log
    // with more at its end. Then this run finishes the old log.
    void follow_unpublished_log() {
        const std::string suffix(OutputFile::unfinished_suffix);
        std::error_code missing;
        if (mark_.path.empty() || mark_.path == path_ || fs::exists(path_ + suffix)) return;
        if (!recovery_->is_fresh && !fs::exists(mark_.path) && !fs::exists(path_)) {
            fs::rename(mark_.path + suffix, path_ + suffix, missing);
            return sync_folder_of(path_);
        }
        recovery_->notes.warn("this run adds to " + mark_.path + ", which the last run left unfinished");
        lock_.reset();
        lock_.emplace(path_ = mark_.path);
    }

    // A file that holds JSON Lines already goes on that way, whatever its name.
    void choose_layout(bool adds_to_any_file) {
        const bool wants_list = formatter_->makes_list();
        if (adds_to_any_file && wants_list && fs::exists(path_) && fs::file_size(path_) > 0) {
            mark_.is_list = json_list::first_letters(path_, compression_).starts_with('[');
            if (mark_.is_list) {
                std::string closing = json_list::closing_of(path_, compression_);
                if (compression_ == Compression::none) mark_.closing = std::move(closing);
            }
        } else if (mark_.file.empty() || mark_.size() == 0) {
            mark_.is_list = wants_list;
        }
        if (mark_.is_list == wants_list) return;
        recovery_->notes.warn(path_ + " holds " + (mark_.is_list ? "one JSON list" : "JSON Lines") +
                              R"( from an earlier run, and stays that way; --fresh starts it anew)");
    }

    std::string ending(Compression compression) const {
        if (!mark_.is_list) return {};
        return mark_.closing.empty() ? json_list::packed_closing(compression) : mark_.closing;
    }
    std::string ending() const { return ending(compression_); }

    void open_file() {
        if (!mark_.file.empty()) recovery_->mark = mark_.file;
        file_.emplace(path_, *recovery_, ending());
        has_elements_ = mark_.is_list && file_->size() > 0 &&
                        json_list::first_letters(file_->location(), compression_) != "[]";
    }

    void adopt_header() {
        if (mark_.is_list) {
            has_header_ = file_->size() > 0;
            return;
        }
        std::optional<FileReader> reader;
        if (file_->size() > 0) reader.emplace(file_->location(), compression_);
        std::string first(reader ? reader->read() : "");
        has_header_ = !first.empty();
        // An editor may have saved it without its last line break.
        lacks_break_ = has_header_ && compression_ == Compression::none && !file_->tail().ends_with('\n');
        if (!has_header_) first = mark_.header;
        if (first.empty()) return;
        const auto read = [&] {
            return first.empty() && has_header_ ? std::string(reader->read()) : std::exchange(first, {});
        };
        if (formatter_->adopt_header(read) || !has_header_) return;
        throw StageError(
            "csv",
            "the header of " + path_ +
                R"( is not what "columns" lists, so no rows can be added; undo that change, or run with --fresh)");
    }

    void start_records() {
        has_records_ = true;
        if (std::exchange(lacks_break_, false)) add(no_owner, "\n");
        if (std::exchange(has_header_, true)) return;
        const std::lock_guard lock(formatting_);
        add(no_owner, mark_.is_list ? std::string(json_list::opening) : formatter_->header());
    }

    void add_record(Owner owner, std::string_view entry) {
        if (!mark_.is_list) return add(owner, entry);
        add(owner, json_list::before_element(!std::exchange(has_elements_, true)));
        add(owner, json_list::element_of(entry));
    }

    void add(Owner owner, std::string_view bytes) {
        if (index_) index_->add(owner, bytes.size());
        block_ += bytes;
        if (block_.size() >= file_block.count) send(false);
    }

    // A checkpoint ends the frame, so that the file is whole when it is cut back to there.
    void send(bool ends_frame) {
        if (!frame_) frame_ = Compressor::make(compression_);
        if (frame_) frame_->add(std::exchange(block_, {}), ends_frame, block_);
        if (ends_frame) frame_.reset();
        file_->append(block_);
        block_.clear();
    }

    // An earlier file with a header and no record is no larger than this one.
    bool is_empty_result() const {
        std::error_code missing;
        const std::uintmax_t earlier = fs::file_size(path_, missing);
        return !recovery_->outlasts_run && !has_records_ && !missing &&
               earlier > file_->size() + ending().size();
    }

    // The next checkpoint commits the new file, which committed() then renames.
    bool rewrite(const std::stop_token& stop) {
        const std::string path = rewrite_path(path_, mark_.generation + 1);
        OwnerIndex index(index_path(mark_.generation + 1), std::nullopt);
        const FileDescriptor file(
            ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
        struct stat old {};
        if (!file || ::stat(file_->location().c_str(), &old) != 0) fail_to("rewrite", path_);
        ::fchmod(file.get(), old.st_mode & 0777U);
        copy_what_stays(file, index, stop);
        if (stop.stop_requested()) {
            fs::remove(path);
            return false;
        }
        if (::fdatasync(file.get()) != 0) fail_to("rewrite", path_);
        sync_folder_of(path);
        ++mark_.generation;
        mark_.file = file_->mark_in_place_of(GrowingFile::mark_at_end_of(path, ending()));
        mark_.rewritten_onto = fs::path(file_->location()).filename();
        mark_.index = index.sync();
        index_.emplace(index_path(mark_.generation), mark_.index);
        return true;
    }

    void copy_what_stays(const FileDescriptor& file, OwnerIndex& index, const std::stop_token& stop) const {
        std::string block;
        std::unique_ptr<Compressor> frame;
        const auto write = [&](bool is_last) {
            if (frame) frame->add(std::exchange(block, {}), is_last, block);
            write_all(file, block, path_);
            block.clear();
        };
        const auto take = [&](FileReader& reader, std::uint64_t size, bool stays) {
            while (size > 0 && !stop.stop_requested()) {
                const std::string_view bytes = reader.read(size);
                if (bytes.empty())
                    throw StageError("state",
                                     path_ + " has been changed since the last run; start over with --fresh");
                size -= bytes.size();
                if (stays) block += bytes;
                if (block.size() >= file_block.count) write(false);
            }
        };
        FileReader as_it_is(file_->location(), Compression::none);
        take(as_it_is, mark_.unowned, true);
        write(false);
        frame = Compressor::make(compression_);
        FileReader reader(file_->location(), compression_, mark_.unowned);
        // If a list loses its first element, the next that stays loses its comma.
        bool lacks_first = false;
        index_->each_stretch([&](Owner owner, std::uint64_t size, bool stays) {
            if (mark_.is_list && (!stays || lacks_first) && !stop.stop_requested()) {
                const bool is_first = reader.read(1) == json_list::before_element(true);
                lacks_first = !stays && (lacks_first || is_first);
                --size;
            }
            take(reader, size, stays);
            if (stays) index.add(owner, size);
        });
        write(true);
        write_all(file, ending(), path_);
    }

    void finish_rewrite(const std::string& path) {
        const std::string onto = std::exchange(mark_.rewritten_onto, {});
        const std::string rewritten = rewrite_path(path, mark_.generation);
        if (onto.empty() || !fs::exists(rewritten)) return;
        if (::rename(rewritten.c_str(), fs::path(path).replace_filename(onto).c_str()) != 0)
            fail_to("replace", path);
        sync_folder_of(path);
    }

    // Those of the states that --fresh has replaced.
    void remove_other_indexes() const {
        if (!index_) return;
        const std::string any = recovery_->scratch_path + ".index-";
        for (const fs::path& path :
             std::vector<fs::path>(fs::directory_iterator(fs::path(any).parent_path()), {})) {
            if (path.native().starts_with(any) && !path.native().starts_with(any + recovery_->writer))
                fs::remove(path);
        }
    }

    std::string path_;
    const Compression compression_;
    const bool is_log_;
    std::optional<OutputLock> lock_;
    std::optional<Recovery> recovery_;
    std::mutex formatting_;
    const std::unique_ptr<Formatter> formatter_;
    FileMark mark_;
    std::optional<GrowingFile> file_;
    std::optional<OwnerIndex> index_;  // Only where items are tracked.
    std::unique_ptr<Compressor> frame_;
    std::string block_;
    bool has_header_ = false;
    bool has_records_ = false;   // From this run.
    bool has_elements_ = false;  // The list has, from any run.
    bool lacks_break_ = false;
    bool is_published_ = false;
};

}  // namespace

std::unique_ptr<Sink> file_sink(std::string path, std::unique_ptr<Formatter> formatter, bool is_log) {
    return std::make_unique<FileSink>(std::move(path), std::move(formatter), is_log);
}

}  // namespace weirline::stages
