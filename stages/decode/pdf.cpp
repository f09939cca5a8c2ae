#include "decode/pdf.hpp"

#include "support/subprocess.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr Duration time_limit = std::chrono::minutes(2);
constexpr Bytes room_for_metadata = mebibytes(1);

[[noreturn]] void fail_as_too_large(Bytes max_size) {
    throw StageError("too_large", "the PDF's text is larger than max_size, " + to_string(max_size));
}

void check_exit(const Subprocess& child) {
    const ExitStatus& status = child.status();
    if (status.code == 0) return;
    // These are pdftotext's documented statuses.
    constexpr int cannot_open = 1;
    constexpr int not_permitted = 3;
    const std::string words = last_words(child.error_tail());
    if (words.find("Incorrect password") != nowhere)
        throw StageError("encrypted", "the PDF is encrypted, and needs a password");
    if (status.code == not_permitted)
        throw StageError("encrypted", "the PDF is encrypted, and forbids copying its text");
    const std::string cause = words.empty() ? "" : ": " + words.substr(words.rfind('\n') + 1);
    if (status.code == cannot_open) throw StageError("corrupt", "the PDF is damaged" + cause);
    throw StageError("pdf", "pdftotext " + describe(status) + cause);
}

// Gives an HTML head with escaped values, and then the text, not escaped, inside <pre>.
std::string run_pdftotext(std::string_view bytes, Bytes max_size, const std::stop_token& stop) {
    const std::optional<std::string> program = find_program("pdftotext");
    if (!program) {
        throw StageError(
            "unsupported",
            "reading a PDF needs pdftotext, which is not installed; it is part of poppler-utils");
    }
    Subprocess child({*program, {"pdftotext", "-htmlmeta", "-enc", "UTF-8", "-eol", "unix", "-", "-"}});
    const TimePoint deadline = std::chrono::steady_clock::now() + time_limit;
    std::string output;
    auto event = Subprocess::Event::progress;
    while (event == Subprocess::Event::progress) {
        if (bytes.empty()) child.close_input();
        event = child.exchange(bytes, output, stop, deadline);
        if (output.size() > max_size.count + room_for_metadata.count) fail_as_too_large(max_size);
    }
    if (event == Subprocess::Event::stopped) throw StageError("cancelled", "reading the PDF was stopped");
    if (event == Subprocess::Event::late)
        throw StageError("timeout", "pdftotext did not finish within " + to_string(time_limit));
    check_exit(child);
    return output;
}

std::string title_in(std::string_view head) {
    constexpr std::string_view opening = "<title>";
    constexpr std::array<std::pair<std::string_view, char>, 5> entities{
        {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}}};
    const std::size_t start = head.find(opening);
    if (start == nowhere) return {};
    head.remove_prefix(start + opening.size());
    std::string title;
    for (std::string_view rest = head.substr(0, head.find("</title>")); !rest.empty();) {
        const auto* entity =
            std::ranges::find_if(entities, [&](const auto& known) { return rest.starts_with(known.first); });
        title += entity == entities.end() ? rest.front() : entity->second;
        rest.remove_prefix(entity == entities.end() ? 1 : entity->first.size());
    }
    return std::string(trim(repair_utf8(std::move(title))));
}

std::string join_pages(std::string_view pages) {
    std::string text;
    text.reserve(pages.size());
    while (!pages.empty()) {
        const std::size_t size = std::min(pages.find('\f'), pages.size());
        const std::string_view page = trim(pages.substr(0, size));
        if (!page.empty()) text.append(text.empty() ? "" : "\n\n").append(page);
        pages.remove_prefix(std::min(size + 1, pages.size()));
    }
    return repair_utf8(std::move(text));
}

}  // namespace

PdfText pdf_text(std::string_view bytes, Bytes max_size, const std::stop_token& stop) {
    constexpr std::string_view opening = "<pre>\n";
    // Readers allow a little before the header.
    if (bytes.substr(0, kibibytes(64).count).find("%PDF") == nowhere && trim(bytes).starts_with('<'))
        throw StageError("corrupt",
                         "this is no PDF but markup, perhaps an error or login page saved in its place");
    const std::string output = run_pdftotext(bytes, max_size, stop);
    const std::string_view page = output;
    const std::size_t head_size = page.find(opening);
    if (head_size == nowhere) throw StageError("pdf", "pdftotext gave output of an unknown form");
    const std::string_view rest = page.substr(head_size + opening.size());

    PdfText pdf{title_in(page.substr(0, head_size)), join_pages(rest.substr(0, rest.rfind("</pre>")))};
    if (pdf.text.size() > max_size.count) fail_as_too_large(max_size);
    if (pdf.text.empty())
        throw StageError("no_text",
                         "the PDF has no text; if its pages are scanned images, it needs OCR first");
    return pdf;
}

}  // namespace weirline::stages
