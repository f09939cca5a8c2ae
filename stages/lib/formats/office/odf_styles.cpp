#include "lib/formats/office/odf_styles.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr int largest_item_number = 1'000'000;

std::string_view word_format_for(std::string_view sample) {
    return sample == "a"   ? "lowerLetter"
           : sample == "A" ? "upperLetter"
           : sample == "i" ? "lowerRoman"
           : sample == "I" ? "upperRoman"
                           : "decimal";
}

}  // namespace

void refuse_encrypted_odf(const OfficePackage& package) {
    package.read({"meta-inf/manifest.xml"}, [](const std::string&, ByteStream& xml) {
        for_each_element(xml, [](const XmlElement& element) {
            if (element.name == "encryption-data") throw StageError("encrypted", "the document is encrypted");
        });
    });
}

void OdfStyles::read(const XmlElement& element) {
    const auto value = [&](std::string_view name, std::string_view otherwise = "") {
        const std::string_view text = element.attribute(name).value_or(otherwise);
        size_.add(text.size());
        return std::string(text);
    };
    const std::string_view name = element.name;
    if (name == "style") {
        size_.add_entry(sizeof(Style));
        style_ = &(styles_[value("name")] = {value("parent-style-name"), {}});
    } else if (name == "text-properties" && style_ != nullptr) {
        RunProperties& run = std::exchange(style_, nullptr)->run;
        if (const std::string position = value("text-position"); !position.empty()) {
            const int height = position.starts_with("sup")   ? 1
                               : position.starts_with("sub") ? -1
                                                             : integer_in(position);
            run.shift = height > 0 ? Shift::raised : height < 0 ? Shift::lowered : Shift::none;
        }
        if (const auto line = element.attribute("text-line-through-style")) run.struck = line != "none";
        if (const auto display = element.attribute("display")) run.hidden = display == "none";
    } else if (name == "list-style" || name == "outline-style" || name == "default-style" ||
               name.ends_with("-style")) {
        style_ = nullptr;
        if (name == "list-style" || name == "outline-style")
            list_ = name == "list-style" ? value("name") : std::string(outline);
    }
    if (name == "list-level-style-number" || name == "outline-level-style") {
        size_.add_entry(sizeof(Level) + list_.size());
        levels_[{list_, integer_in(value("level"))}] = {
            value("num-format"), value("num-prefix"), value("num-suffix"),
            integer_in(value("start-value", "1")), integer_in(value("display-levels", "1"))};
    }
}

RunProperties OdfStyles::run_of(std::string_view style) const {
    constexpr int most_ancestors = 32;
    RunProperties run;
    for (int step = 0; step < most_ancestors && !style.empty(); ++step) {
        if (style == "Preformatted_20_Text") run.font = Font::monospaced;
        const auto found = styles_.find(style);
        if (found == styles_.end()) break;
        run.inherit(found->second.run);
        style = found->second.parent;
    }
    return run;
}

ListLabel OdfStyles::next_label(std::string_view style, int level, std::optional<int> start, Counts& counts) {
    static const Level bullet;
    const auto rule_of = [&](int from_zero) -> const Level& {
        const auto found = levels_.find({std::string(style), from_zero + 1});
        return found == levels_.end() ? bullet : found->second;
    };
    const Level& own = rule_of(level);
    counts.at(level) = std::clamp(start.value_or(counts.at(level) > 0 ? counts.at(level) + 1 : own.start), 0,
                                  largest_item_number);
    std::fill(counts.begin() + level + 1, counts.end(), 0);
    if (own.format.empty()) return {"", level, true};
    std::string text;
    for (int shown = level + 1 - std::clamp(own.shown_levels, 1, level + 1); shown <= level; ++shown) {
        const Level& rule = rule_of(shown);
        if (rule.format.empty()) continue;
        const int number = counts.at(shown) > 0 || shown == level
                               ? counts.at(shown)
                               : std::clamp(rule.start, 0, largest_item_number);
        text += (text.empty() ? "" : ".") + numbers_.write(number, word_format_for(rule.format));
    }
    return {own.prefix + text + own.suffix, level};
}

}  // namespace weirline::stages
