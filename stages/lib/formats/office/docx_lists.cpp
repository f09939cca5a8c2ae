#include "lib/formats/office/docx_lists.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <limits>

namespace weirline::stages {
namespace {

using Level = DocxLists::Level;

constexpr std::size_t longest_pattern = 1024;

class ListReader final : public XmlReader {
public:
    ListReader(DocxLists& found, SizeLimit& tables) : found_(found), tables_(tables) {}

private:
    void on_start(const XmlElement& element) override {
        const std::string_view name = element.name;
        const auto number = [&](const char* key) { return integer_in(element.attribute(key).value_or("")); };
        if (ignored_from_ == 0 && (name == "Fallback" || name.ends_with("Change"))) ignored_from_ = depth();
        if (ignored_from_ != 0) return;
        if (depth() == 2) {
            tables_.add_entry(sizeof(DocxLists::List));
            scheme_id_ = number("abstractNumId");
            scheme_ = name == "abstractNum" ? &found_.schemes[scheme_id_] : nullptr;
            list_ = name == "num" ? &found_.lists[number("numId")] : nullptr;
        } else if (level_ != nullptr) {
            read_level(element);
        } else if (name == "lvl" && (scheme_ != nullptr || list_ != nullptr)) {
            tables_.add(sizeof(Level));
            level_ = scheme_ != nullptr ? &scheme_->levels[number("ilvl")] : &list_->levels[overridden_];
        } else if (list_ != nullptr) {
            if (name == "abstractNumId") list_->scheme = number("val");
            if (name == "lvlOverride") overridden_ = std::clamp(number("ilvl"), 0, list_levels);
            if (name == "startOverride") list_->starts[overridden_] = number("val");
            if (name == "startOverride") tables_.add_entry(0);
        } else if (scheme_ != nullptr && name == "numStyleLink") {
            scheme_->takes_from_style = kept(value_of(element));
        } else if (scheme_ != nullptr && name == "styleLink") {
            tables_.add_entry(0);
            found_.schemes_of_styles[kept(value_of(element))] = scheme_id_;
        }
    }

    void on_end(const XmlElement& element) override {
        if (depth() == ignored_from_) ignored_from_ = 0;
        if (element.name == "lvl") level_ = nullptr;
    }

    void read_level(const XmlElement& element) {
        const std::string_view name = element.name;
        const std::string_view value = value_of(element);
        if (name == "start") level_->start = integer_in(value);
        if (name == "lvlRestart") level_->restarts_after = integer_in(value);
        if (name == "numFmt")
            level_->format = kept(value == "custom" ? element.attribute("format").value_or("") : value);
        if (name == "lvlText") level_->pattern = kept(value);
        if (name == "pStyle") level_->style = kept(value);
        if (name == "isLgl") level_->is_legal = is_on(value);
        if (name == "suff") level_->touches_text = value == "nothing";
        level_->run.read(element);
    }

    std::string kept(std::string_view text) {
        if (text.size() > longest_pattern)
            throw StageError("too_large",
                             "the label of a list is longer than 1 KiB, which Word does not allow");
        tables_.add(text.size());
        return std::string(text);
    }

    DocxLists& found_;
    SizeLimit& tables_;
    DocxLists::Scheme* scheme_ = nullptr;
    DocxLists::List* list_ = nullptr;
    Level* level_ = nullptr;
    int scheme_id_ = 0;
    int overridden_ = 0;
    std::size_t ignored_from_ = 0;
};

// A tick, a box or a word says something about its item. A dot, a dash or an arrow does not.
bool is_telling(std::string_view bullet) {
    constexpr std::string_view telling = "☐☑☒□◻❏❑❒✓✔✅✗✘✕✖❌☺☹👍👎⚠";
    return count_code_points(bullet) > 1 || telling.find(bullet) != std::string_view::npos;
}

}  // namespace

void DocxLists::read(ByteStream& xml, SizeLimit& tables) { ListReader(*this, tables).read_all(xml); }

std::optional<ListLabel> ListCounter::next(const ParagraphProperties& own, const DocxStyle& style,
                                           std::size_t& unmapped) {
    const int id = own.list.value_or(style.paragraph.list.value_or(0));
    if (id == 0) return std::nullopt;
    int level = own.list_level.value_or(style.paragraph.list_level.value_or(0));
    const auto list = lists_.lists.find(id);
    const Levels levels = list == lists_.lists.end() ? Levels{} : levels_of(list->second);
    for (int index = 0; index < list_levels && !own.list_level && !style.id.empty(); ++index) {
        if (levels[index] != nullptr && levels[index]->style == style.id) level = index;
    }
    if (levels[level] == nullptr) return ListLabel{"", level, true};

    const Level& shown = *levels[level];
    const Counters& counters = count(id, levels, level);
    const Font font = shown.run.font.value_or(Font::ordinary);
    if (shown.format == "bullet") {
        std::size_t unknown = 0;
        const std::string bullet = shown_in_font(trim(shown.pattern.value_or("")), font, unknown);
        return ListLabel{unknown == 0 && is_telling(bullet) ? bullet : "", level, true};
    }
    if (shown.run.hidden == true) return ListLabel{"", level};
    const std::string text = shown_in_font(trim(fill_pattern(levels, level, counters)), font, unmapped);
    return ListLabel{text, level, false, shown.touches_text};
}

int ListCounter::scheme_of(const DocxLists::List& list) const {
    const auto own = lists_.schemes.find(list.scheme);
    if (own == lists_.schemes.end() || own->second.takes_from_style.empty()) return list.scheme;
    const std::string& style_id = own->second.takes_from_style;
    if (const auto linked = lists_.schemes_of_styles.find(style_id); linked != lists_.schemes_of_styles.end())
        return linked->second;
    const DocxStyle* style = styles_.find(style_id);
    const auto of_style = lists_.lists.find(style == nullptr ? 0 : style->paragraph.list.value_or(0));
    return of_style == lists_.lists.end() ? list.scheme : of_style->second.scheme;
}

ListCounter::Levels ListCounter::levels_of(const DocxLists::List& list) const {
    Levels levels{};
    const auto take = [&](const DocxLists::Levels& defined) {
        for (int index = 0; index < list_levels; ++index) {
            if (const auto found = defined.find(index); found != defined.end())
                levels[index] = &found->second;
        }
    };
    if (const auto scheme = lists_.schemes.find(scheme_of(list)); scheme != lists_.schemes.end())
        take(scheme->second.levels);
    take(list.levels);
    return levels;
}

const ListCounter::Counters& ListCounter::count(int id, const Levels& levels, int level) {
    const DocxLists::List& list = lists_.lists.at(id);
    const auto start_of = [&](int index) {
        if (const auto found = list.starts.find(index); found != list.starts.end()) return found->second;
        // The standard's default is 0. A level that does not even have a pattern gets the usual "1.".
        return levels[index] == nullptr ? 1 : levels[index]->start.value_or(levels[index]->pattern ? 0 : 1);
    };
    Counters& counters = counters_[scheme_of(list)];
    std::optional<int>& counter = counters[level];
    if (list.starts.contains(level) && !levels_begun_[id][level]) counter.reset();
    levels_begun_[id][level] = true;
    counter = counter ? std::min(*counter, std::numeric_limits<int>::max() - 1) + 1 : start_of(level);
    // A level that was passed over counts as used: after a first item 1.1 comes 2.
    for (int above = 0; above < level; ++above) counters[above] = counters[above].value_or(start_of(above));
    for (int below = level + 1; below < list_levels; ++below) {
        if (levels[below] == nullptr || level < levels[below]->restarts_after.value_or(below))
            counters[below].reset();
    }
    return counters;
}

std::string ListCounter::fill_pattern(const Levels& levels, int level, const Counters& counters) {
    const Level& shown = *levels[level];
    const std::string pattern =
        shown.pattern.value_or(shown.format == "none" ? "" : "%" + std::to_string(level + 1) + ".");
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        const int named = pattern[at] == '%' ? pattern[at + 1] - '1' : -1;
        if (named < 0 || named >= list_levels) {
            text += pattern[at];
            continue;
        }
        ++at;
        if (named > level || levels[named] == nullptr) continue;
        const std::string_view format = levels[named]->format;
        const bool is_digits = shown.is_legal && format != "decimalZero" && format != "none";
        text += formats_.write(counters[named].value_or(0), is_digits ? "decimal" : format);
    }
    return text;
}

}  // namespace weirline::stages
