#pragma once

// What the table of formats calls. Each hands a Content to the reader of one format.

#include "lib/formats/formats.hpp"

namespace weirline::stages {

std::optional<Document> parse_text(Content& content, std::string_view address);
std::optional<Document> parse_markdown(Content& content, std::string_view address);
std::optional<Document> parse_xml(Content& content, std::string_view address);
std::optional<Document> parse_json(Content& content, std::string_view address);
std::optional<Document> parse_html(Content& content, std::string_view address);
std::optional<Document> parse_pdf(Content& content, std::string_view address);
std::optional<Document> parse_docx(Content& content, std::string_view address);
std::optional<Document> parse_pptx(Content& content, std::string_view address);
std::optional<Document> parse_odf(Content& content, std::string_view address);
std::optional<Document> parse_epub(Content& content, std::string_view address);
std::optional<Document> parse_notebook(Content& content, std::string_view address);
std::optional<Document> parse_image(Content& content, std::string_view address);
std::optional<Document> parse_with_converter(Content& content, std::string_view address);

std::unique_ptr<Container> parse_workbook(Content& content, const std::string& path);
std::unique_ptr<Container> parse_csv(Content& content, const std::string& path);
std::unique_ptr<Container> parse_json_lines(Content& content, const std::string& path);
std::unique_ptr<Container> parse_sitemap(Content& content, const std::string& path);
std::unique_ptr<Container> parse_mail(Content& content, const std::string& path);
std::unique_ptr<Container> parse_mbox(Content& content, const std::string& path);
std::unique_ptr<Container> parse_warc(Content& content, const std::string& path);
std::unique_ptr<Container> parse_zip(Content& content, const std::string& path);
std::unique_ptr<Container> parse_tar(Content& content, const std::string& path);

}  // namespace weirline::stages
