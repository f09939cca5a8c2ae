#pragma once

#include <weirline/durable_sink.hpp>
#include <weirline/output_file.hpp>

#include <cstdint>

namespace weirline {

// The file behind a DurableSink: its methods are the sink's. It is made by the first append, or by
// publish(). Errors are fatal StageErrors.
class GrowingFile {
public:
    // Cuts the file back to the mark, and throws if it is not the file that the mark describes. One that
    // the state knows nothing of is set aside. An `ending`, such as a closing bracket, follows the bytes
    // after each sync(). It is cut off before more are appended, and is no part of size(), tail() or a mark.
    GrowingFile(std::string path, const Recovery& recovery, std::string ending = {});

    // Where a run with Recovery::is_fresh builds the file, while it is withheld.
    static std::string rebuilding_path(const std::string& path);
    // The mark with which a run goes on at the end of whatever file is there.
    static std::string mark_at_end_of(const std::string& path, std::string_view ending = {});
    // For a file that has the content of `mark`, and takes the place of the bytes at location().
    std::string mark_in_place_of(std::string mark) const;

    std::uint64_t size() const { return size_; }
    // Where the bytes are now.
    const std::string& location() const { return is_staged_ ? staging_ : path_; }
    // The last few bytes.
    std::string_view tail() const { return tail_; }

    void append(std::string_view bytes);
    std::string sync();
    void publish();

private:
    void start(const Recovery& recovery);
    void resume(const Recovery& recovery);
    void open();
    void move_into_place();

    std::string path_;
    std::string staging_;
    const std::string ending_;
    bool has_ending_ = false;
    const bool withholds_;
    const bool keeps_old_;
    bool is_staged_ = false;
    bool is_synced_ = true;
    std::uint64_t size_ = 0;
    std::string tail_;
    FileDescriptor file_;
};

}  // namespace weirline
