"""Compares the headers and the text that `decode` gives for mail with those of Python's `email` package.

    python3 bench/text_mail.py [FOLDER ...]

It generates its messages from a seed. Each .eml or .txt file in a FOLDER is one more message.
"""

import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from email import charset, message_from_bytes, policy
from email.header import Header, decode_header
from email.message import EmailMessage, Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from pathlib import Path
from typing import Any

from text_diff import list_differences, our_records

MESSAGES = 1000
# Words, and the character sets that mail in their language is sent in, besides UTF-8.
LANGUAGES: list[tuple[str, list[str]]] = [
    ("the stock of grain is low please send 40 tons by Friday", ["us-ascii"]),
    ("Grüße aus München die Größe für 12,5 Säcke überprüfen", ["iso-8859-1", "iso-8859-15", "windows-1252"]),
    ("proszę sprawdzić ilość zboża żółty łańcuch środa", ["iso-8859-2", "windows-1250"]),
    ("lütfen buğday stoğunu çarşamba günü İzmir ışık", ["iso-8859-9"]),
    ("просьба проверить остатки зерна на складе 4 отчёт", ["koi8-r", "windows-1251", "iso-8859-5"]),
    ("παρακαλώ ελέγξτε το απόθεμα σιτηρών έως Παρασκευή", ["iso-8859-7"]),
    ("נא לבדוק את מלאי התבואה עד יום שישי", ["iso-8859-8", "windows-1255"]),
    ("يرجى التحقق من مخزون الحبوب قبل الجمعة", ["windows-1256"]),
    ("กรุณา ตรวจสอบ สินค้า ภายใน วันศุกร์", ["tis-620"]),
    ("金曜日までに 倉庫の 在庫を 確認して ください レポート 表", ["iso-2022-jp", "shift_jis", "euc-jp"]),
    ("请在 星期五 之前 检查 仓库的 粮食 库存", ["gb2312", "gbk", "gb18030"]),
    ("請在 星期五 之前 檢查 倉庫的 糧食 庫存 許功蓋", ["big5"]),
    ("금요일까지 창고의 곡물 재고를 확인해 주세요", ["euc-kr"]),
    ("🌾 harvest 🚜 done 👩‍🌾 thanks", []),
]


class Writer:
    """Writes one message, in one language."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        words, labels = self.random.choice(LANGUAGES)
        self.words = words.split()
        self.labels = labels + ["utf-8"]

    def phrase(self, most: int) -> str:
        return " ".join(self.random.choices(self.words, k=self.random.randint(1, most)))

    def any_charset(self) -> charset.Charset:
        chosen = charset.Charset(self.random.choice(self.labels))
        chosen.output_charset = chosen.output_codec = chosen.input_charset
        chosen.header_encoding = self.random.choice([charset.BASE64, charset.QP])
        chosen.body_encoding = self.random.choice([charset.BASE64, charset.QP])
        return chosen

    def header(self, text: str) -> str:
        return Header(text, self.any_charset(), maxlinelen=self.random.randint(40, 78)).encode()

    def addresses(self, most: int) -> str:
        numbers = range(self.random.randint(1, most))
        return ",\n ".join(f"{self.header(self.phrase(8))} <user{number}@example.com>" for number in numbers)

    def text(self, subtype: str = "plain") -> Message:
        chosen = self.any_charset()
        lines = "\n".join(self.phrase(30) for _ in range(self.random.randint(1, 6)))
        part = MIMEText("", subtype)
        del part["Content-Transfer-Encoding"]
        part.set_param("charset", chosen.input_charset)
        part.set_payload(lines, chosen)
        return part

    def attachment(self, number: int) -> Message:
        part, name = self.text(), f"{self.phrase(10)} {number}.txt"
        if self.random.random() < 0.5:
            label = self.random.choice(self.labels)
            part.add_header("Content-Disposition", "attachment", filename=(label, "", name))
        else:
            part["Content-Disposition"] = f'attachment;\n filename="{self.header(name)}"'
        return part

    def message(self) -> bytes:
        top = self.text()
        if self.random.random() < 0.4:
            top = MIMEMultipart("alternative", "inner", [top, self.text("html")])
        if attachments := [self.attachment(number) for number in range(self.random.randint(0, 2))]:
            top = MIMEMultipart("mixed", "outer", [top, *attachments])
        top["Subject"] = self.random.choice(["", "Re: "]) + self.header(self.phrase(25))
        top["From"], top["To"], top["Cc"] = self.addresses(1), self.addresses(4), self.addresses(2)
        line_end = self.random.choice(["\n", "\r\n"])
        return top.as_bytes(policy=policy.compat32.clone(linesep=line_end, max_line_length=0))


def decoded(header: str) -> str:
    """The newer parser puts a space between the encoded words of a name, so the older one reads headers."""
    pieces = decode_header(" ".join(header.split()))
    return "".join(
        text if isinstance(text, str) else text.decode(label or "utf-8", "replace") for text, label in pieces
    )


def their_headers(file: Path) -> str:
    message = message_from_bytes(file.read_bytes())
    values = [decoded(str(value)) for name in ("From", "To", "Cc") for value in message.get_all(name, [])]
    return f"{decoded(str(message.get('Subject', '')))} {' '.join(values)}"


def their_texts(part: Any) -> Iterator[str]:
    """The name and the content of each plain text. Of alternatives, only the first."""
    if part.is_multipart():
        children = part.get_payload()
        for child in children[:1] if part.get_content_subtype() == "alternative" else children:
            yield from their_texts(child)
    elif part.get_content_type() == "text/plain":
        content = part.get_payload(decode=True).decode(part.get_content_charset("utf-8"), "replace")
        yield f"{part.get_filename('')} {content}"


def their_text(file: Path) -> str:
    return " ".join(their_texts(message_from_bytes(file.read_bytes(), EmailMessage, policy=policy.default)))


def our_headers(records: Sequence[Any]) -> str:
    """A part with a longer path is in an attached message, and has that one's headers."""
    own = [record["doc"] for record in records if "/" not in record["doc"]["part"]]
    return " ".join(own[0][name] for name in ("subject", "from", "to", "cc")) if own else ""


def our_text(records: Sequence[Any]) -> str:
    plain = [record for record in records if record["doc"]["type"] == "text/plain"]
    names = [record["doc"]["part"].rpartition("/")[2] for record in plain]
    return " ".join([*(name for name in names if not name.isdigit()), *(record["text"] for record in plain)])


def compare(title: str, files: Sequence[Path]) -> int:
    records = our_records(files, "{unsupported: skip}")
    differing = 0
    for what, ours, theirs in (("headers", our_headers, their_headers), ("text", our_text, their_text)):
        print(f"{title}: {what}")
        differing += list_differences(
            {file: ours(records[file]) for file in files}, {file: theirs(file) for file in files}, "email"
        )
    return differing


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        generated = [Path(scratch, f"seed-{seed}.eml") for seed in range(MESSAGES)]
        for seed, file in enumerate(generated):
            file.write_bytes(Writer(seed).message())
        differing = compare("Generated", generated)
        # The readers part ways on broken mail, so a folder's differences are only listed.
        for folder in map(Path, sys.argv[1:]):
            files = sorted(file for file in folder.iterdir() if file.suffix in (".eml", ".txt"))
            compare(str(folder), [Path(shutil.copy(file, f"{scratch}/{file.name}.eml")) for file in files])
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
