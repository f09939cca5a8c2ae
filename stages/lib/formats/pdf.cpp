#include "lib/formats/pdf.hpp"

#include "lib/formats/pdf_hyphens.hpp"
#include "lib/formats/pdf_layout.hpp"
#include "lib/process/subprocess.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

constexpr auto nowhere = std::string_view::npos;

// pdftotext only warns when it has to leave text out, and then exits with 0.
struct Warnings {
    void read(std::string_view errors) {
        has_lost_text = has_lost_text || errors.find("No font in show") != nowhere;
        for (const std::string_view words : {"Missing language pack", "Unknown CMap"}) {
            const std::size_t start = errors.find(words);
            const std::size_t stop = errors.find('\n', start);
            if (missing_map.empty() && stop != nowhere)
                missing_map = last_words(errors.substr(start, stop - start));
        }
    }

    std::string missing_map;
    bool has_lost_text = false;
};

void check_text_size(std::size_t size, Bytes max_size) {
    if (size > max_size.count)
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

PdfText run_pdftotext(std::string_view bytes, Bytes max_size, const std::stop_token& stop) {
    const std::optional<std::string> program = find_program("pdftotext");
    if (!program) {
        throw StageError(
            "unsupported",
            "reading a PDF needs pdftotext, which is not installed; it is part of poppler-utils");
    }
    Warnings warnings;
    PdfLayoutReader layout;
    // Only the boxes of the words show which of them are raised.
    Subprocess child(
        {*program, {"pdftotext", "-bbox-layout", "-enc", "UTF-8", "-", "-"}, {}, converter_memory});
    child.watch_errors([&](std::string_view errors) { warnings.read(errors); });
    const TimePoint deadline = std::chrono::steady_clock::now() + converter_time;
    std::string output;
    auto event = Subprocess::Event::progress;
    while (event == Subprocess::Event::progress) {
        if (bytes.empty()) child.close_input();
        event = child.exchange(bytes, output, stop, deadline);
        layout.read(output);
        check_text_size(layout.text_size(), max_size);
    }
    if (event == Subprocess::Event::stopped) throw StageError("cancelled", "reading the PDF was stopped");
    if (event == Subprocess::Event::late)
        throw StageError("timeout", "pdftotext did not finish within " + to_string(converter_time));
    check_exit(child);
    if (!warnings.missing_map.empty()) {
        throw StageError("unsupported", "the PDF's text needs a character map that is not installed (" +
                                            warnings.missing_map +
                                            "); those for Chinese, Japanese and Korean are in poppler-data");
    }
    if (!layout.is_complete()) throw StageError("pdf", "pdftotext gave output of an unknown form");
    PdfText pdf{std::move(layout.title), without_running_heads(std::move(layout.pages)),
                warnings.has_lost_text};
    settle_hyphens(pdf.pages);
    return pdf;
}

}  // namespace

PdfText pdf_text(std::string_view bytes, const OcrOptions& ocr, Bytes max_size, const std::stop_token& stop) {
    // Readers allow a little before the header.
    if (bytes.substr(0, kibibytes(64).count).find("%PDF") == nowhere && trim(bytes).starts_with('<'))
        throw StageError("corrupt",
                         "this is no PDF but markup, perhaps an error or login page saved in its place");
    PdfText pdf = run_pdftotext(bytes, max_size, stop);
    std::size_t size = 0;
    for (std::size_t at = 0; at < pdf.pages.size(); ++at) {
        std::string& page = pdf.pages[at];
        if (page.empty() && ocr.is_on) page = scanned_page_text(bytes, at + 1, ocr, max_size, stop);
        size += page.size();
        check_text_size(size, max_size);
    }
    if (size == 0)
        throw StageError("no_text",
                         ocr.is_on
                             ? "the PDF has no text, and OCR found none"
                             : R"(the PDF has no text; if its pages are scanned images, set "ocr: true")");
    return pdf;
}

}  // namespace weirline::stages
