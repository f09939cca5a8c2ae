#include "lib/common/spool.hpp"

#include <unistd.h>

namespace weirline::stages {

void Spool::append(std::string_view bytes) {
    if (!file_) file_ = std::make_shared<const FileDescriptor>(make_temporary_file());
    write_all(*file_, bytes, "a file in the temporary folder");
    size_ += bytes.size();
}

std::string Spool::read(std::size_t offset, std::size_t most) const {
    std::string bytes(std::min(most, size_ - offset), '\0');
    if (!bytes.empty() &&
        ::pread(file_->get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) != std::ssize(bytes))
        fail_to("read", "a file in the temporary folder");
    return bytes;
}

}  // namespace weirline::stages
