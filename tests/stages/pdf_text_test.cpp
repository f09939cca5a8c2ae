#include "lib/formats/pdf.hpp"
#include "stages/decode_files.hpp"

#include <weirline/error.hpp>

#include <catch2/catch.hpp>

#include <iostream>

namespace weirline::testing {
namespace {

std::string outcome_of(std::string_view bytes, Bytes max_size = mebibytes(1),
                       const std::stop_token& stop = {}) {
    try {
        return stages::pdf_text(bytes, {}, max_size, stop).pages.empty() ? "empty" : "text";
    } catch (const StageError& error) {
        return error.error().kind;
    }
}

TEST_CASE("a PDF's title and text come as they were written, page by page") {
    const auto pdf = stages::pdf_text(pdf_with("R&D </title> <pre>", {"a &amp; <b>", "", "</pre> two"}), {},
                                      mebibytes(1), {});
    CHECK(pdf.title == "R&D </title> <pre>");
    CHECK(pdf.pages == Strings{"a &amp; <b>", "", "</pre> two"});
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
