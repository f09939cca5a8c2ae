#include "lib/formats/pdf.hpp"
#include "support/workspace.hpp"

#include <weirline/error.hpp>

#include <catch2/catch.hpp>

#include <iostream>

namespace weirline::testing {
namespace {

// Poppler rebuilds the table of offsets that this leaves out.
std::string pdf_with(const std::string& title, const Strings& pages) {
    std::string kids;
    std::string objects;
    std::size_t next = 10;
    for (const std::string& text : pages) {
        const std::string page = std::to_string(next++);
        const std::string stream = std::to_string(next++);
        const std::string content = "BT /F 12 Tf 20 100 Td (" + text + ") Tj ET";
        kids += page + " 0 R ";
        objects += page + " 0 obj\n<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]/Contents " + stream +
                   " 0 R/Resources<</Font<</F 3 0 R>>>>>>\nendobj\n" + stream + " 0 obj\n<</Length " +
                   std::to_string(content.size()) + ">>\nstream\n" + content + "\nendstream\nendobj\n";
    }
    return "%PDF-1.4\n1 0 obj\n<</Type/Catalog/Pages 2 0 R>>\nendobj\n2 0 obj\n<</Type/Pages/Kids[" + kids +
           "]/Count " + std::to_string(pages.size()) +
           ">>\nendobj\n3 0 obj\n<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>\nendobj\n4 0 "
           "obj\n<</Title(" +
           title + ")>>\nendobj\n" + objects + "trailer\n<</Root 1 0 R/Info 4 0 R/Size 99>>\n%%EOF\n";
}

std::string outcome_of(std::string_view bytes, Bytes max_size = mebibytes(1),
                       const std::stop_token& stop = {}) {
    try {
        return stages::pdf_text(bytes, max_size, stop).text.empty() ? "empty" : "text";
    } catch (const StageError& error) {
        return error.error().kind;
    }
}

TEST_CASE("a PDF's title and text come as they were written, with a paragraph break between pages") {
    const auto pdf =
        stages::pdf_text(pdf_with("R&D </title> <pre>", {"a &amp; <b>", "", "</pre> two"}), mebibytes(1), {});
    CHECK(pdf.title == "R&D </title> <pre>");
    CHECK(pdf.text == "a &amp; <b>\n\n</pre> two");
}

TEST_CASE("a PDF that gives no text names the cause") {
    const std::string pdf = pdf_with("", {"ten bytes."});
    CHECK(outcome_of(pdf, Bytes{10}) == "text");
    CHECK(outcome_of(pdf, Bytes{9}) == "too_large");
    CHECK(outcome_of(pdf.substr(0, 40)) == "corrupt");
    CHECK(outcome_of("") == "corrupt");
    CHECK(outcome_of(pdf_with("blank", {""})) == "no_text");
    std::stop_source stop;
    stop.request_stop();
    CHECK(outcome_of(pdf, mebibytes(1), stop.get_token()) == "cancelled");
}

TEST_CASE("a scanned PDF and an encrypted one are told apart") {
    const auto with = [](std::string pdf, const std::string& mark, const std::string& addition) {
        return pdf.insert(pdf.find(mark), addition);
    };
    // The page's text operators are closed round an inline image.
    CHECK(outcome_of(pdf_with("", {") Tj ET BI /W 1 /H 1 /BPC 8 /CS /G ID x EI BT ("})) == "no_text");
    const std::string key = "<" + repeated("ab", 32) + ">";
    CHECK(outcome_of(with(pdf_with("", {"secret"}), "/Root",
                          "/Encrypt<</Filter/Standard/V 1/R 2/P -4/O" + key + "/U" + key +
                              ">>/ID[<01><01>]")) == "encrypted");
}

TEST_CASE("each sample PDF gives its text, unless it is encrypted or all images") {
    const std::filesystem::path samples = WEIRLINE_SOURCE "/../shared/data/pdf";
    if (!std::filesystem::exists(samples)) {
        std::cout << "skipped: no sample PDF files\n";
        return;
    }
    for (const auto& entry : std::filesystem::directory_iterator(samples)) {
        if (entry.path().extension() != ".pdf") continue;
        const std::string name = entry.path().filename();
        const std::string outcome = outcome_of(read_file(entry.path()));
        CAPTURE(name, outcome);
        if (name.find("password") != std::string::npos) {
            CHECK(outcome == "encrypted");
        } else {
            CHECK((outcome == "text" || (outcome == "no_text" && name.find("image") != std::string::npos)));
        }
    }
}

}  // namespace
}  // namespace weirline::testing
