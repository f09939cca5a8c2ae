#include "write/file_mark.hpp"

#include <weirline/json.hpp>

namespace weirline::stages {

FileMark FileMark::from_text(const std::string& text) {
    FileMark mark;
    if (!text.starts_with('[')) {
        mark.file = text;
        mark.unowned = mark.size();
        return mark;
    }
    const Json json = JsonParser().parse(text);
    const auto at = [&](std::size_t place) { return std::string(json.array().at(place).text()); };
    mark = {at(0), at(1), at(2), std::stoull(at(3)), std::stoull(at(4)), at(5) == "true", at(6), at(7)};
    mark.is_list = json.array().size() > 8;
    if (mark.is_list) mark.closing = at(8);
    return mark;
}

std::string FileMark::to_text() const {
    Json::Array parts{path,       file,         index.value_or(""), unowned,
                      generation, has_removals, rewritten_onto,     header};
    if (is_list) parts.emplace_back(closing);
    return to_json(std::move(parts));
}

}  // namespace weirline::stages
