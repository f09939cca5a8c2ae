#pragma once

#include "lib/formats/office/block_writer.hpp"
#include "lib/formats/office/docx_lists.hpp"
#include "lib/formats/office/docx_notes.hpp"

namespace weirline::stages {

// What a document shows and its text does not have.
struct DocxLosses {
    std::size_t symbols = 0;
    std::size_t formulas = 0;
    std::size_t objects = 0;
};

// What the body of a document and its notes share while they are read.
struct DocxReading {
    const DocxStyles& styles;
    ListCounter& lists;
    NoteMarks& marks;
    BlockWriter& writer;
    SizeLimit& size;
    DocxLosses& losses;
};

// The text of the part that a relationship's id leads to. Null if there is none.
using InsertedText = std::function<const std::string*(std::string_view id)>;

// Writes the paragraphs and tables of one part: the body, the notes or a diagram. Throws StageError.
void read_docx_body(ByteStream& xml, const DocxReading& reading, const InsertedText& inserted);

}  // namespace weirline::stages
