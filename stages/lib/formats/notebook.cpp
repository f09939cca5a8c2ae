#include "lib/formats/notebook.hpp"

#include "lib/text/code_fence.hpp"

#include <weirline/error.hpp>
#include <weirline/record.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

const Json::Array& list_in(const Json& holder, std::string_view name) {
    static const Json::Array none;
    const Json* list = holder.find(name);
    return list != nullptr && list->is(Json::Type::array) ? list->array() : none;
}

// It is one string, or a list of lines.
std::string lines_in(const Json& holder, std::string_view name) {
    const Json* value = holder.find(name);
    std::string text(value != nullptr && value->is(Json::Type::string) ? value->text() : "");
    for (const Json& line : list_in(holder, name)) text += line.text();
    return text;
}

// Programs print escape sequences for colours.
std::string without_colours(std::string_view printed) {
    std::string text;
    for (std::size_t start = printed.find("\x1B["); start != std::string_view::npos;
         start = printed.find("\x1B[")) {
        text += printed.substr(0, start);
        const std::size_t last =
            std::min(printed.find_first_not_of("0123456789;", start + 2), printed.size() - 1);
        printed.remove_prefix(last + (static_cast<unsigned char>(printed[last]) < 0x80 ? 1 : 0));
    }
    return text += printed;
}

class NotebookWriter {
public:
    void prose(std::string_view block) {
        if (!trim(block).empty()) text.append(text.empty() ? "" : "\n\n").append(trim(block));
    }

    void code(std::string block, const std::string& language = "") {
        if (trim(block).empty()) return;
        while (is_ascii_space(block.back())) block.pop_back();
        const std::string fence = fence_for(block);
        prose(fence + language + "\n" + block + "\n" + fence);
    }

    void output(const Json& shown) {
        code(without_colours(lines_in(shown, "text")));
        if (shown.find("ename") != nullptr)
            code(without_colours(lines_in(shown, "ename") + ": " + lines_in(shown, "evalue")));
        const Json* data = shown.find("data");
        if (data == nullptr) return;
        if (data->find("text/markdown") != nullptr) return prose(lines_in(*data, "text/markdown"));
        // Beside a picture, the text only names the object that drew it.
        if (data->find("image/png") == nullptr && data->find("image/svg+xml") == nullptr)
            code(lines_in(*data, "text/plain"));
    }

    std::string text;
};

}  // namespace

std::string notebook_text(const Json& notebook) {
    if (notebook.find("cells") == nullptr)
        throw StageError("corrupt", R"(it is no notebook of version 4: it has no "cells")");
    const Json* named = find_path(notebook, FieldPath("metadata.language_info.name"));
    if (named == nullptr) named = find_path(notebook, FieldPath("metadata.kernelspec.language"));
    std::string language(named == nullptr ? "" : named->text());
    if (language.size() > 32 || language.find_first_of("` \r\n") != std::string::npos) language.clear();
    NotebookWriter writer;
    for (const Json& cell : list_in(notebook, "cells")) {
        lines_in(cell, "cell_type") == "code" ? writer.code(lines_in(cell, "source"), language)
                                              : writer.prose(lines_in(cell, "source"));
        for (const Json& shown : list_in(cell, "outputs")) writer.output(shown);
    }
    return std::move(writer.text);
}

}  // namespace weirline::stages
