#include "lib/formats/converter.hpp"

#include "lib/process/subprocess.hpp"

#include <weirline/option_set.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

namespace weirline::stages {
namespace {

// A4 at 300 dots an inch, which is what tesseract is made for.
constexpr const char* scan_pixels = "3508";
constexpr Bytes largest_scan = mebibytes(16);

}  // namespace

void read_config(const Config& config, OcrOptions& ocr) {
    if (config.kind == Config::Kind::map) {
        ocr.is_on = true;
        OptionSet<OcrOptions>()
            .option("languages", &OcrOptions::languages, "As tesseract names them, such as eng.")
            .read(config, ocr, R"("ocr")");
    } else {
        read_config(config, ocr.is_on);
    }
    if (!ocr.is_on) return;
    if (!find_program("tesseract"))
        throw ConfigError(config, R"("ocr" needs the program tesseract, from the package tesseract-ocr)");
    if (ocr.languages.empty()) throw ConfigError(config, R"("languages" is empty)");
    std::string installed;
    try {
        installed = run_converter({"tesseract", "--list-langs"}, "", mebibytes(1), {});
    } catch (const StageError& error) {
        throw ConfigError(config, error.what());
    }
    for (const std::string& language : ocr.languages) {
        if (installed.find("\n" + language + "\n") == std::string::npos)
            throw ConfigError(
                config,
                fmt::format(
                    "tesseract lacks the language {}; Debian has it as tesseract-ocr-{}, if that is its name",
                    in_quotes(language), language));
    }
}

std::string run_converter(const std::vector<std::string>& command, std::string_view bytes, Bytes max_size,
                          const std::stop_token& stop) {
    const std::string& name = command.front();
    const std::optional<std::string> program = find_program(name);
    if (!program) throw StageError("exec", "cannot find the program " + in_quotes(name));
    // Unlike a pipe, this lets the program seek.
    const FileDescriptor input(::memfd_create("document", MFD_CLOEXEC));
    write_all(input, bytes, "the input of " + name);
    ::lseek(input.get(), 0, SEEK_SET);
    // The stage's concurrency decides how many cores are used.
    Subprocess child({*program, command, {{"OMP_THREAD_LIMIT", "1"}}, converter_memory}, input);
    const TimePoint deadline = std::chrono::steady_clock::now() + converter_time;
    std::string output;
    for (auto event = Subprocess::Event::progress; event != Subprocess::Event::ended;) {
        event = child.receive(output, stop, deadline);
        if (event == Subprocess::Event::stopped) throw StageError("cancelled", name + " was stopped");
        if (event == Subprocess::Event::late)
            throw StageError("timeout", name + " did not finish within " + to_string(converter_time));
        if (output.size() > max_size.count)
            throw StageError("too_large", name + " prints more than " + to_string(max_size));
    }
    if (child.status().code == 0) return output;
    const std::string words = last_words(child.error_tail());
    throw StageError("exec", name + " " + describe(child.status()) + (words.empty() ? "" : ": " + words));
}

std::string image_text(std::string_view image, const OcrOptions& ocr, Bytes max_size,
                       const std::stop_token& stop) {
    std::string text = repair_utf8(run_converter(
        {"tesseract", "stdin", "stdout", "-l", fmt::format("{}", fmt::join(ocr.languages, "+"))}, image,
        max_size, stop));
    std::ranges::replace(text, '\f', '\n');
    return std::string(trim(text));
}

std::string scanned_page_text(std::string_view pdf, std::size_t number, const OcrOptions& ocr, Bytes max_size,
                              const std::stop_token& stop) {
    const std::string page = std::to_string(number);
    const std::string image =
        run_converter({"pdftoppm", "-gray", "-scale-to", scan_pixels, "-f", page, "-l", page, "-"}, pdf,
                      largest_scan, stop);
    return image.starts_with("P5") ? image_text(image, ocr, max_size, stop) : "";
}

}  // namespace weirline::stages
