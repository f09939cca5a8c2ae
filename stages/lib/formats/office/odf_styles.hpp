#pragma once

#include "lib/formats/office/docx_styles.hpp"
#include "lib/formats/office/number_formats.hpp"

namespace weirline::stages {

// What the styles of an OpenDocument file say about its text. Its errors are StageErrors.
class OdfStyles {
public:
    using Counts = std::array<int, list_levels>;  // The latest number on each level, or 0.
    // The list style that numbers headings.
    static constexpr std::string_view outline = "\n";

    explicit OdfStyles(SizeLimit& size) : size_(size) {}

    // Takes any element of styles.xml or content.xml.
    void read(const XmlElement& element);
    // With what it inherits.
    RunProperties run_of(std::string_view style) const;
    // Counts one more item on a level, from 0. `start` overrides its number.
    ListLabel next_label(std::string_view style, int level, std::optional<int> start, Counts& counts);

private:
    struct Style {
        std::string parent;
        RunProperties run;
    };
    struct Level {
        std::string format;  // Empty for a bullet.
        std::string prefix;
        std::string suffix;
        int start = 1;
        int shown_levels = 1;
    };

    SizeLimit& size_;
    NumberFormats numbers_{"en"};
    std::map<std::string, Style, std::less<>> styles_;
    std::map<std::pair<std::string, int>, Level> levels_;
    Style* style_ = nullptr;  // The one being read.
    std::string list_;
};

// Throws if the file's manifest says that it is encrypted.
void refuse_encrypted_odf(const OfficePackage& package);

}  // namespace weirline::stages
