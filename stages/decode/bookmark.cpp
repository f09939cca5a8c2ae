#include "decode/bookmark.hpp"

#include <charconv>

namespace weirline::stages {
namespace {

std::size_t count_in(const Json& value) {
    std::size_t count = 0;
    std::from_chars(value.text().begin(), value.text().end(), count);
    return count;
}

}  // namespace

std::optional<Bookmark> Bookmark::of(const Record& record) {
    const Json* doc = record.find("doc");
    const Json* saved = doc == nullptr ? nullptr : doc->find("retry");
    if (saved == nullptr || saved->find("body_part") == nullptr) return std::nullopt;
    Bookmark mark;
    for (const auto& [name, value] : saved->object()) {
        if (name == "body_part") mark.body_part = value.text();
        if (name == "depth") mark.depth = count_in(value);
        if (name == "given") mark.given = count_in(value);
        if (name != "route") continue;
        for (const Json& step : value.array()) mark.route.push_back(count_in(step));
    }
    return mark;
}

Json Bookmark::to_json() const {
    return Json::Object{{"body_part", body_part},
                        {"depth", depth},
                        {"route", Json::Array(route.begin(), route.end())},
                        {"given", given}};
}

}  // namespace weirline::stages
