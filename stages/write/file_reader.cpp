#include "write/file_reader.hpp"

#include <weirline/output_file.hpp>

namespace weirline::stages {

FileReader::FileReader(std::string path, Compression compression, std::uint64_t offset)
    : path_(std::move(path)), file_(path_, std::ios::binary), decompressor_(Decompressor::make(compression)) {
    if (!file_.seekg(static_cast<std::streamoff>(offset))) fail_to("read", path_);
}

std::string_view FileReader::read(std::uint64_t most) {
    while (left_.empty() && (has_more_ || file_)) fill();
    const std::string_view bytes = left_.substr(0, most);
    left_.remove_prefix(bytes.size());
    return bytes;
}

void FileReader::fill() {
    if (!has_more_) {
        packed_.resize(file_block.count);
        packed_.resize(file_.read(packed_.data(), std::ssize(packed_)).gcount());
        if (file_.bad()) fail_to("read", path_);
        packed_left_ = packed_;
    }
    bytes_.clear();
    if (decompressor_) has_more_ = decompressor_->step(packed_left_, bytes_);
    left_ = decompressor_ ? std::string_view(bytes_) : packed_left_;
}

}  // namespace weirline::stages
