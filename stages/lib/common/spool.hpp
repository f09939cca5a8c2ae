#pragma once

#include <weirline/files.hpp>
#include <weirline/units.hpp>

#include <memory>

namespace weirline::stages {

// Bytes that are too many for memory, in a temporary file without a name. Its errors are StageErrors.
class Spool {
public:
    explicit operator bool() const { return file_ != nullptr; }
    std::size_t size() const { return size_; }
    const std::shared_ptr<const FileDescriptor>& file() const { return file_; }

    void append(std::string_view bytes);
    // Empty at the end.
    std::string read(std::size_t offset, std::size_t most) const;

private:
    std::shared_ptr<const FileDescriptor> file_;
    std::size_t size_ = 0;
};

}  // namespace weirline::stages
