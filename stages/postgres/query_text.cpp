#include "postgres/query_text.hpp"

#include <algorithm>
#include <cctype>

namespace weirline::stages {
namespace {

// Where the comment that starts at `at` ends. That is `at` if none does.
std::size_t end_of_comment(std::string_view sql, std::size_t at) {
    if (sql.substr(at).starts_with("--")) return std::min(sql.find('\n', at), sql.size());
    for (int depth = 0; at < sql.size() && (depth > 0 || sql.substr(at).starts_with("/*"));) {
        const int step = sql.substr(at).starts_with("/*") ? 1 : sql.substr(at).starts_with("*/") ? -1 : 0;
        at += step == 0 ? 1 : 2;
        depth += step;
    }
    return at;
}

bool is_in_sql_name(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || (letter & 0x80) != 0;
}

// The quote that starts at `at`, such as ' or $body$. Empty if none does.
std::string_view opening_quote(std::string_view sql, std::size_t at) {
    if (sql[at] == '\'' || sql[at] == '"') return sql.substr(at, 1);
    if (sql[at] != '$' || (at > 0 && is_in_sql_name(sql[at - 1]))) return {};
    const std::string_view rest = sql.substr(at + 1);
    const auto* const end = std::ranges::find_if_not(rest, is_in_sql_name);
    return end != rest.end() && *end == '$' ? sql.substr(at, end - rest.begin() + 2) : "";
}

class QueryText {
public:
    explicit QueryText(const Config& config) : config_(config), text_(config.text) {}

    std::string quoted() && {
        while (at_ < text_.size()) {
            const std::size_t comment_end = end_of_comment(masked_, at_);
            const std::string_view quote = opening_quote(masked_, at_);
            if (comment_end > at_) {
                sql_ += ' ';
                at_ = comment_end;
            } else if (quote.empty()) {
                sql_ += text_[at_++];
            } else {
                quote.size() == 1 ? copy_quoted(quote.front()) : copy_dollar_quoted(quote);
            }
        }
        return std::move(sql_);
    }

private:
    bool is_value(std::size_t at) const {
        return std::ranges::any_of(config_.substitutions, [at](const Config::Substitution& one) {
            return at - one.offset < one.length;
        });
    }

    // With spaces for the values, so that none of them opens or closes anything.
    std::string masked() const {
        std::string text(text_);
        for (const Config::Substitution& one : config_.substitutions)
            text.replace(one.offset, one.length, one.length, ' ');
        return text;
    }

    void copy_quoted(char quote) {
        const bool has_escapes = quote == '\'' && at_ > 0 && (masked_[at_ - 1] | 0x20) == 'e' &&
                                 (at_ == 1 || !is_in_sql_name(masked_[at_ - 2]));
        for (sql_ += text_[at_++]; at_ < text_.size();) {
            const char letter = text_[at_];
            const bool is_special = letter == quote || (has_escapes && letter == '\\');
            const bool is_own = !is_value(at_++);
            sql_.append(is_special && !is_own ? 2 : 1, letter);
            if (!is_special || !is_own) continue;
            if (letter == quote && (at_ == text_.size() || masked_[at_] != quote)) return;
            if (at_ < text_.size() && is_value(at_))
                throw ConfigError(config_, "a ${name} cannot follow a backslash");
            if (at_ < text_.size()) sql_ += text_[at_++];
        }
    }

    void copy_dollar_quoted(std::string_view quote) {
        const std::size_t closing = masked_.find(quote, at_ + quote.size());
        if (text_.find(quote, at_ + quote.size()) != closing)
            throw ConfigError(
                config_, "a value in it holds " + std::string(quote) + "; put its ${name} in single quotes");
        const std::size_t end = closing == std::string::npos ? text_.size() : closing + quote.size();
        sql_ += text_.substr(at_, end - at_);
        at_ = end;
    }

    const Config& config_;
    const std::string_view text_;
    const std::string masked_ = masked();
    std::size_t at_ = 0;
    std::string sql_;
};

}  // namespace

std::string with_values_quoted(const Config& config) { return QueryText(config).quoted(); }

}  // namespace weirline::stages
