#include "write/json_list.hpp"

#include "lib/text/charset.hpp"
#include "write/file_reader.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <filesystem>

namespace weirline::stages::json_list {

std::string packed_closing(Compression compression) {
    const std::unique_ptr<Compressor> frame = Compressor::make(compression);
    if (!frame) return std::string(closing);
    std::string packed;
    frame->add(closing, true, packed);
    return packed;
}

std::string first_letters(const std::string& path, Compression compression) {
    std::string letters;
    FileReader reader(path, compression);
    for (std::string_view bytes; letters.size() < 2 && !(bytes = reader.read(1)).empty();) {
        if (!is_ascii_space(bytes.front())) letters += bytes;
        if (letters.size() == 1 && utf8_bom.find(letters) != std::string_view::npos) letters.clear();
    }
    return letters;
}

std::string closing_of(const std::string& path, Compression compression) {
    constexpr std::uint64_t longest = 1024;
    const std::uint64_t size = std::filesystem::file_size(path);
    const std::string tail(FileReader(path, Compression::none, size - std::min(size, longest)).read());
    if (compression == Compression::none) {
        constexpr const char* spaces = " \t\r\n";
        const std::size_t bracket = tail.find_last_not_of(spaces);
        if (bracket != std::string::npos && bracket > 0 && tail[bracket] == ']')
            return tail.substr(tail.find_last_not_of(spaces, bracket - 1) + 1);
    } else if (std::string packed = packed_closing(compression); tail.ends_with(packed)) {
        return packed;
    }
    throw StageError("json", "nothing can be added to the list in " + path +
                                 ", because it is cut short or another program compressed it; move it away");
}

}  // namespace weirline::stages::json_list
