#include "lib/html/page_kinds.hpp"

#include "lib/html/layout.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace weirline::stages {
namespace {

using Index = PageOutline::Index;
using Block = PageOutline::Block;
using Line = PageOutline::Line;
using Lines = std::vector<bool>;

class KindOfPage {
public:
    KindOfPage(const PageOutline& page, const MainContent& content, const std::vector<Noise>& marked,
               const Lines& article)
        : page_(page),
          content_(content),
          marked_(marked),
          article_(article),
          worth_before_(page.lines.size() + 1) {
        for (Index at = 0; at < page.lines.size(); ++at) {
            const Line& line = page.lines[at];
            const float prose = page.prose_of(line);
            worth_before_[at + 1] = worth_before_[at] + prose - 0.7F * (line.size - prose);
            if (!article[at]) continue;
            size_ += line.size;
            sentences_ += line.ends_sentence ? line.size : 0;
            paragraphs_ += line.size >= 100 && line.ends_sentence ? line.size : 0;
        }
    }

    // The page says that it has an article, and one was found.
    bool is_declared_article(const PageHead& head) const {
        bool is_named = head.is_dated;
        for (Index at = content_.core; at != 0; at = page_.blocks[at].parent)
            is_named |= page_.blocks[at].hints.is_body;
        return is_named && paragraphs_ >= 600;
    }

    bool is_declared_thread() const {
        return std::ranges::any_of(page_.blocks, [](const Block& block) {
            return block.node != nullptr &&
                   HtmlTree::attribute(block.node, "itemtype").ends_with("DiscussionForumPosting");
        });
    }

    std::optional<Lines> as_thread(const PageHead& head) const {
        const std::vector<Index> posts = find_posts();
        if (posts.empty()) return std::nullopt;
        const bool has_core = std::ranges::any_of(posts, [&](Index post) {
            return page_.holds(post, content_.core) || page_.holds(content_.core, post);
        });
        bool is_in_forum = false;
        bool shares_forum_with_core = false;
        for (Index at = posts[posts.size() / 2]; at != 0; at = page_.blocks[at].parent) {
            const bool is_forum =
                has_any(names_of(at), {"forum", "thread", "topic", "discussion", "answer", "message"});
            is_in_forum |= is_forum;
            shares_forum_with_core |= is_forum && page_.holds(at, content_.core);
        }
        // In a thread the first post is built like its replies. An article is not built like its comments.
        const bool stands_alone = is_declared_article(head) || size_ >= 1500;
        const bool is_thread = is_in_forum && (has_core || (!stands_alone && !head.is_dated) ||
                                               (shares_forum_with_core && !(stands_alone && head.is_dated)));
        if (!is_thread) return std::nullopt;

        Lines kept(page_.lines.size());
        if (!has_core && content_.core < posts.front()) kept = article_;
        for (const Index post : posts) keep_unmarked(post, Noise::minor, kept);
        // Boxes within a text, such as a manual's notes, are no thread.
        float size = 0;
        for (Index at = 0; at < kept.size(); ++at) size += kept[at] ? page_.lines[at].size : 0;
        if (size < 0.6F * size_) return std::nullopt;
        if (content_.headline) kept[content_.headline->line] = article_[content_.headline->line];
        return without_repeats(std::move(kept));
    }

    // Comments on next to nothing, such as a link, are all that the page has.
    std::optional<Lines> as_comments() const {
        const std::vector<Index> posts = size_ < 200 ? find_posts() : std::vector<Index>();
        if (posts.size() < 5) return std::nullopt;
        Lines kept(page_.lines.size());
        for (const Index post : posts) keep_unmarked(post, Noise::minor, kept);
        return without_repeats(std::move(kept));
    }

    // All that follows the headline, but for what is marked as navigation and the like.
    std::optional<Lines> as_overview(const PageHead& head) const {
        if (is_declared_article(head) || (head.is_product && size_ > 500)) return std::nullopt;
        Index area = 0;
        for (Index at = content_.core; at != 0; at = page_.blocks[at].parent)
            area = page_.blocks[at].tag() == MyHTML_TAG_MAIN ? at : area;
        Lines kept(page_.lines.size());
        keep_unmarked(0, Noise::major, kept);
        const Index first = content_.headline ? content_.headline->line + 1 : page_.blocks[area].first_line;
        for (Index at = 0; at < kept.size(); ++at)
            kept[at] = kept[at] && at >= first && at < page_.blocks[area].end_line &&
                       page_.lines[at].label == Label::none;
        drop_what_follows_text(kept);
        kept = without_repeats(std::move(kept));

        std::size_t added_lines = 0;
        float added = 0;
        float added_prose = 0;
        float undivided_prose = 0;
        for (Index at = 0; at < kept.size(); ++at) {
            const Line& line = page_.lines[at];
            if (line.block == content_.core || page_.blocks[line.block].parent == content_.core)
                undivided_prose += page_.prose_of(line);
            added_lines += kept[at] && !article_[at] ? 1 : 0;
            added += kept[at] && !article_[at] ? line.size : 0;
            added_prose += kept[at] && !article_[at] ? page_.prose_of(line) : 0;
            kept[at] = kept[at] || article_[at];
        }
        const bool is_overview = added_lines >= 5 && added > 0.15F * size_ &&
                                 (undivided_prose < 330 || added_prose > 0.6F * size_);
        return is_overview ? std::optional(std::move(kept)) : std::nullopt;
    }

private:
    static bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
        return std::ranges::any_of(
            words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
    }

    std::string names_of(Index block) const {
        std::string names;
        for (const char* attribute : {"class", "id", "itemtype"})
            names +=
                ascii_lower(HtmlTree::attribute(page_.blocks[block].node, attribute).substr(0, 200)) + ' ';
        return names;
    }

    bool is_named_as_post(Index block) const {
        for (int height = 0; height < 5 && block != 0; ++height, block = page_.blocks[block].parent) {
            if (has_any(names_of(block), {"post", "comment", "message", "repl", "answer"})) return true;
        }
        return false;
    }

    // Its first class, or else an id such as "post_17" without the number.
    static std::string_view kind_name_of(const Block& block) {
        const std::string_view classes = trim(HtmlTree::attribute(block.node, "class").substr(0, 100));
        if (!classes.empty()) return classes.substr(0, classes.find_first_of(" \t\n"));
        const std::string_view id = HtmlTree::attribute(block.node, "id").substr(0, 100);
        const std::string_view stem = id.substr(0, id.find_last_not_of("0123456789") + 1);
        return stem.size() < id.size() ? stem : "";
    }

    float worth_of(Index block) const {
        return worth_before_[page_.blocks[block].end_line] - worth_before_[page_.blocks[block].first_line];
    }

    // The blocks of one class that have the most prose and the least else, and have lines between them for
    // their authors and dates.
    std::vector<Index> find_posts() const {
        std::unordered_map<std::string_view, std::size_t> places;
        std::vector<std::vector<Index>> groups;
        for (Index at = 1; at < page_.blocks.size(); ++at) {
            const Block& block = page_.blocks[at];
            if (block.tag() == MyHTML_TAG_NAV) at = block.end - 1;
            const bool is_text = block.heading > 0 || (block.is_part_of_text() && !block.is_grid) ||
                                 block.tag() == MyHTML_TAG_PRE;
            if (block.end_line == block.first_line || is_text || block.tag() == MyHTML_TAG_NAV) continue;
            const std::string_view name = kind_name_of(block);
            if (name.empty()) continue;
            const std::size_t place = places.try_emplace(name, groups.size()).first->second;
            std::vector<Index>& group = place == groups.size() ? groups.emplace_back() : groups[place];
            if (group.empty() || !page_.holds(group.back(), at)) group.push_back(at);
        }
        std::vector<Index> best;
        float most = 0;
        for (std::vector<Index>& group : groups) {
            float worth = 0;
            std::size_t texts = 0;
            std::size_t gaps = 0;
            for (std::size_t at = 0; at < group.size(); ++at) {
                worth += worth_of(group[at]);
                texts += worth_of(group[at]) >= 10 ? 1 : 0;
                gaps += at > 0 && page_.blocks[group[at]].first_line > page_.blocks[group[at - 1]].end_line
                            ? 1
                            : 0;
            }
            if (texts < 2 || 10 * gaps < 7 * (group.size() - 1) || worth <= most ||
                !is_named_as_post(group[group.size() / 2]))
                continue;
            most = worth;
            best = std::move(group);
        }
        return best;
    }

    // Keeps the lines of a block, without those in blocks inside it that are at least that noisy.
    void keep_unmarked(Index outer, Noise least, Lines& kept) const {
        const auto set = [&](const Block& block, bool value) {
            std::fill(kept.begin() + block.first_line, kept.begin() + block.end_line, value);
        };
        const Index headline = content_.headline ? page_.lines[content_.headline->line].block : 0;
        set(page_.blocks[outer], true);
        for (Index at = outer + 1; at < page_.blocks[outer].end; ++at) {
            if (marked_[at] < least || page_.holds(at, content_.core) || page_.holds(at, headline)) continue;
            set(page_.blocks[at], false);
            at = page_.blocks[at].end - 1;
        }
    }

    // Below a text, however short, comments and pointers to other pages are no part of it.
    void drop_what_follows_text(Lines& kept) const {
        if (sentences_ < 0.9F * size_ || size_ < 100) return;
        bool has_ended = false;
        for (Index at = page_.blocks[content_.core].first_line; at < kept.size(); ++at) {
            has_ended |= page_.lines[at].label == Label::closing;
            kept[at] = kept[at] && !has_ended;
        }
        for (Index at = content_.core + 1; at < page_.blocks.size(); ++at) {
            const Block& block = page_.blocks[at];
            if (block.hints.noise < Noise::major || block.hints.cause == teaser_cause) continue;
            std::fill(kept.begin() + block.first_line, kept.begin() + block.end_line, false);
            at = block.end - 1;
        }
    }

    // Buttons, signatures and quotations come again and again. So may a price, a cell or a line of code.
    Lines without_repeats(Lines kept) const {
        std::unordered_set<std::size_t> seen;
        std::string text;
        for (Index at = 0; at < kept.size(); ++at) {
            const Line& line = page_.lines[at];
            if (!kept[at] || page_.blocks[line.block].is_grid) continue;
            text.clear();
            for (Index part = line.first_text; part < line.end_text; ++part)
                text += trim(shown_text(page_.texts[part]));
            const bool is_figure = line.size < 20 && text.find_first_of("0123456789") != std::string::npos;
            kept[at] = is_figure || seen.insert(std::hash<std::string>()(text)).second;
        }
        return kept;
    }

    const PageOutline& page_;
    const MainContent& content_;
    const std::vector<Noise>& marked_;
    const Lines& article_;
    std::vector<float> worth_before_;  // For each line. Prose counts for it, and other text against it.
    float size_ = 0;                   // Of the article.
    float sentences_ = 0;
    float paragraphs_ = 0;
};

}  // namespace

void fit_to_kind_of_page(const PageOutline& page, const MainContent& content, const PageHead& head,
                         const std::vector<Noise>& marked, std::vector<bool>& kept) {
    const KindOfPage kind(page, content, marked, kept);
    if (content.is_chapter && !kind.is_declared_thread()) return;
    std::optional<Lines> lines = kind.as_thread(head);
    if (!lines && !content.is_chapter) lines = kind.as_overview(head);
    if (!lines && !content.is_chapter) lines = kind.as_comments();
    if (lines) kept = std::move(*lines);
}

}  // namespace weirline::stages
