#include "lib/formats/office/epub.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

// A chapter is XML, in which any element may be empty. To HTML, <title/> would swallow the rest.
std::string with_end_tags(std::string_view xhtml) {
    std::string html;
    for (std::size_t end = xhtml.find("/>"); end != std::string_view::npos; end = xhtml.find("/>")) {
        const std::size_t start = xhtml.rfind('<', end);
        const std::string_view tag =
            start == std::string_view::npos ? "" : xhtml.substr(start + 1, end - start);
        const std::string_view name = tag.substr(0, tag.find_first_of(" \t\r\n/"));
        if (name.empty() || name == "br" || tag.find('>') != std::string_view::npos) {
            html += xhtml.substr(0, end + 2);
        } else {
            html.append(xhtml.substr(0, end)).append("></").append(name).append(">");
        }
        xhtml.remove_prefix(end + 2);
    }
    return html += xhtml;
}

std::vector<std::string> spine_of(const OfficePackage& package, const std::string& contents,
                                  SizeLimit& tables) {
    std::map<std::string, std::string> pages;
    std::vector<std::string> ids;
    for_each_element(*package.open(contents), [&](const XmlElement& element) {
        const std::string_view type = element.attribute("media-type").value_or("html");
        if (element.name == "item" && type.find("html") != std::string_view::npos) {
            const std::string id(element.attribute("id").value_or(""));
            pages[id] = part_name(element.attribute("href").value_or(""),
                                  std::filesystem::path(contents).parent_path());
            tables.add_entry(id.size() + pages[id].size());
        } else if (element.name == "itemref") {
            tables.add_entry(ids.emplace_back(element.attribute("idref").value_or("")).size());
        }
    });
    std::vector<std::string> spine;
    for (const std::string& id : ids) {
        if (auto page = pages.extract(id)) spine.push_back(std::move(page.mapped()));
    }
    return spine;
}

}  // namespace

OfficeText epub_text(const std::shared_ptr<const Body>& file, const OfficeOptions& options) {
    SizeLimit tables = limit_for_tables();
    const OfficePackage package(file, {}, tables, options.limit, options.notes);
    std::string contents;
    for_each_element(*package.open("meta-inf/container.xml"), [&](const XmlElement& element) {
        if (element.name == "rootfile" && contents.empty())
            contents = part_name(element.attribute("full-path").value_or(""));
    });
    const std::vector<std::string> spine = spine_of(package, contents, tables);
    const std::set<std::string> wanted(spine.begin(), spine.end());
    // Fonts are often encrypted in a book that is not.
    package.read({"meta-inf/encryption.xml"}, [&](const std::string&, ByteStream& xml) {
        for_each_element(xml, [&](const XmlElement& element) {
            if (element.name == "CipherReference" &&
                wanted.contains(part_name(element.attribute("URI").value_or(""))))
                throw StageError("encrypted", "the book is encrypted");
        });
    });

    SizeLimit size = options.text_limit();
    std::map<std::string, std::string> chapters;
    package.read(wanted, [&](const std::string& name, ByteStream& bytes) {
        chapters[name] = page_text_of(with_end_tags(load_part(bytes, options.max_size)), options).text;
        size.add(chapters[name].size());
    });
    OfficeText book{title_in(*package.open(contents), tables), ""};
    for (const std::string& name : spine) {
        if (!package.has(name))
            throw StageError("corrupt", "the book lacks its chapter " + in_quotes(repair_utf8(name)));
        const std::string chapter = std::exchange(chapters[name], {});
        if (!chapter.empty()) book.text.append(book.text.empty() ? "" : "\n\n").append(chapter);
    }
    return book;
}

}  // namespace weirline::stages
