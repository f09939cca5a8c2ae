#include "crawl/page_links.hpp"

#include "crawl/link_list.hpp"
#include "crawl/normal_url.hpp"
#include "crawl/options.hpp"
#include "lib/formats/sitemap.hpp"
#include "lib/formats/streams.hpp"
#include "lib/html/references.hpp"
#include "lib/html/tokenizer.hpp"
#include "lib/text/content_type.hpp"
#include "lib/text/utf8_text.hpp"

namespace weirline::stages {
namespace {

constexpr std::size_t longest_reference = 16'384;

// In an attribute only a reference with its semicolon counts, so that "?a=1&copy=2" stays as it is.
std::string unescaped_attribute(std::string_view value) {
    std::string plain;
    std::string letters;
    for (std::size_t mark = 0; (mark = value.find('&')) != std::string_view::npos;) {
        plain += value.substr(0, mark);
        const std::size_t end = value.find_first_of(";&= \r", mark + 1);
        const bool is_reference = end != std::string_view::npos && value[end] == ';';
        if (is_reference) unescape_html(value.substr(mark, end + 1 - mark), letters);
        plain += is_reference ? letters : "&";
        value.remove_prefix((is_reference ? end : mark) + 1);
    }
    return plain += value;
}

bool has_word(std::optional<std::string_view> list, std::string_view word) {
    if (!list) return false;
    std::string words = " " + ascii_lower(*list) + " ";
    std::ranges::replace_if(
        words, [](char byte) { return is_ascii_space(byte) || byte == ','; }, ' ');
    return words.find(" " + std::string(word) + " ") != std::string::npos;
}

// Finds the links without building a tree.
class LinkScanner {
public:
    LinkScanner(const std::string& url, std::string base) : base_(std::move(base)), url_(url) {}

    // The tokenizer gives up at some broken markup, and then the scan goes on at the next tag.
    void scan(std::string_view page) {
        constexpr int most_restarts = 100;
        for (int restarts = 0; !page.empty() && restarts < most_restarts; ++restarts) {
            HtmlTokenizer tokens(page, true);
            std::size_t left = page.size();
            try {
                for (; (left = tokens.bytes_left()) > 0; tokens.skip_text()) {
                    if (const HtmlToken& token = tokens.next(false); token.kind == HtmlToken::Kind::start_tag)
                        take(token, tokens);
                }
            } catch (const NeedsTree&) {
                left = page.size() - std::min(page.find('<', page.size() - left + 1), page.size());
            }
            page.remove_prefix(page.size() - left);
        }
    }

    const std::string& base() const { return base_; }
    // The scan has to be repeated with base(), since links came before the element that gave it.
    bool has_late_base() const { return has_late_base_; }

    LinkList links;
    RobotsTags tags;
    std::string canonical;
    std::string refresh;
    std::string charset_label;

private:
    void take(const HtmlToken& token, HtmlTokenizer& tokens) {
        switch (token.tag) {
            case MyHTML_TAG_A:
            case MyHTML_TAG_AREA:
                return add(tokens.attribute("href"), has_word(tokens.attribute("rel"), "nofollow"));
            case MyHTML_TAG_FRAME:
            case MyHTML_TAG_IFRAME: return add(tokens.attribute("src"), false);
            case MyHTML_TAG_LINK: return take_link(tokens);
            case MyHTML_TAG_META: return take_meta(tokens);
            case MyHTML_TAG_BASE: return take_base(tokens.attribute("href"));
            case MyHTML_TAG_NOSCRIPT: follows_noscript_ = true; return;
            case MyHTML_TAG_SCRIPT:
            case MyHTML_TAG_STYLE:
            case MyHTML_TAG_TEXTAREA:
            case MyHTML_TAG_TITLE:
            case MyHTML_TAG_XMP:
                if (!token.closes_itself) tokens.raw_content();
                return;
            default: return;
        }
    }

    std::optional<std::string> resolved(std::optional<std::string_view> reference) {
        if (!reference || reference->size() > longest_reference) return std::nullopt;
        has_resolved_ = true;
        return normal_url(base_, unescaped_attribute(*reference));
    }

    void add(std::optional<std::string_view> reference, bool is_nofollow) {
        if (reference && reference->starts_with('#') && base_ == url_) return;
        // A table of contents leads to one page many times over.
        if (reference && !is_nofollow && reference->find('&') == std::string_view::npos) {
            const std::string_view page = reference->substr(0, reference->find('#'));
            if (!page.empty() &&
                std::exchange(recent_[std::hash<std::string_view>()(page) % recent_.size()], page) == page)
                return;
        }
        if (std::optional<std::string> url = resolved(reference); url && *url != url_)
            links.add(is_nofollow ? LinkList::Kind::nofollow : LinkList::Kind::page, std::move(*url));
    }

    void take_base(std::optional<std::string_view> reference) {
        if (!reference || std::exchange(has_base_, true)) return;
        const std::string base = normal_url(url_, unescaped_attribute(*reference)).value_or(url_);
        has_late_base_ = has_resolved_ && base != base_;
        base_ = base;
    }

    void take_link(const HtmlTokenizer& tokens) {
        const std::optional<std::string_view> relation = tokens.attribute("rel");
        if (has_word(relation, "next")) add(tokens.attribute("href"), false);
        if (canonical.empty() && has_word(relation, "canonical"))
            canonical = resolved(tokens.attribute("href")).value_or("");
    }

    void take_meta(const HtmlTokenizer& tokens) {
        const std::string_view content = tokens.attribute("content").value_or("");
        const std::string name = ascii_lower(tokens.attribute("name").value_or(""));
        const std::string header = ascii_lower(tokens.attribute("http-equiv").value_or(""));
        if (name == "robots" || name == product_token) tags.add(content);
        if (charset_label.empty())
            charset_label = header == "content-type" ? charset_label_of(content)
                                                     : std::string(tokens.attribute("charset").value_or(""));
        const std::size_t equals = content.find('=');
        if (header != "refresh" || equals == std::string_view::npos) return;
        std::string_view target = trim(content.substr(equals + 1));
        if (target.find_first_of("'\"") == 0) target = target.substr(1, target.find(target.front(), 1) - 1);
        // One that is meant for browsers without scripts leaves the page a page.
        if (trim(content.substr(0, content.find_first_of(";,"))) != "0" || follows_noscript_)
            return add(target, false);
        refresh = resolved(target).value_or("");
    }

    std::array<std::string_view, 64> recent_{};
    std::string base_;
    const std::string& url_;
    bool has_base_ = false;
    bool has_resolved_ = false;
    bool has_late_base_ = false;
    bool follows_noscript_ = false;
};

void add_entry(LinkList& links, LinkList::Kind kind, const std::string& base, std::string_view location) {
    if (location.size() > longest_reference) return;
    if (std::optional<std::string> url = normal_url(base, location)) links.add(kind, std::move(*url));
}

}  // namespace

void read_page_links(std::string_view bytes, std::string_view type, const std::string& url, Answer& answer) {
    std::optional<Charset> charset = Charset::marked(bytes);
    if (!charset) charset = Charset::named(charset_label_of(type));
    std::optional<LinkScanner> scanner(std::in_place, url, url);
    scanner->scan(Utf8Text(bytes, charset.value_or(Charset())).view());
    const std::optional<Charset> declared = charset ? std::nullopt : Charset::named(scanner->charset_label);
    if (declared && !declared->name.starts_with("UTF-")) charset = declared;
    if (scanner->has_late_base() || (declared && charset)) {
        const std::string base = scanner->base();
        scanner.emplace(url, base).scan(Utf8Text(bytes, charset.value_or(Charset())).view());
    }
    answer.tags.noindex = answer.tags.noindex || scanner->tags.noindex;
    answer.tags.nofollow = answer.tags.nofollow || scanner->tags.nofollow;
    answer.content = scanner->links.take();
    if (!scanner->canonical.empty()) answer.target = scanner->canonical;
    if (scanner->refresh.empty() || scanner->refresh == url) return;
    answer.kind = Answer::Kind::redirect;
    answer.target = scanner->refresh;
}

bool read_sitemap_links(const std::shared_ptr<const Body>& body, const std::string& url, Answer& answer,
                        const std::stop_token& stop) {
    constexpr std::size_t head = 4096;
    UnpackLimit limit(mebibytes(64), stop);
    auto input = std::make_shared<Input>(std::make_shared<BodyStream>(body, limit, true));
    if (const Compression packing = compression_marked(input->peek(head)); packing != Compression::none)
        input = std::make_shared<Input>(unpack(input, packing, limit, false));
    LinkList links;
    if (starts_like_sitemap(input->peek(head))) {
        const std::unique_ptr<Container> entries = open_sitemap(*input, std::nullopt);
        while (const std::optional<Part> entry = entries->next()) {
            if (!entry->value) continue;
            add_entry(links,
                      entry->value->find("index")->is_true() ? LinkList::Kind::sitemap : LinkList::Kind::page,
                      url, entry->value->find("loc")->text());
        }
    } else if (trim(input->peek(head)).starts_with("http")) {
        for (std::string_view line; !(line = input->peek_line(longest_reference)).empty();
             input->skip(line.size()))
            add_entry(links, LinkList::Kind::page, "", line);
    } else {
        return false;
    }
    answer.kind = Answer::Kind::sitemap;
    answer.content = links.take();
    return true;
}

}  // namespace weirline::stages
